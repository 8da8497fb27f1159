#pragma once

#include <coroutine>
#include <exception>
#include <utility>

namespace foveal {

/// Long work, written as a coroutine that yields the share of it that is done. Destroying it abandons the work.
class Job {
 public:
  struct promise_type {  // NOLINT(readability-identifier-naming): the language names it.
    Job get_return_object() { return Job(std::coroutine_handle<promise_type>::from_promise(*this)); }
    std::suspend_always initial_suspend() noexcept { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    std::suspend_always yield_value(double share) noexcept {
      progress = share;
      return {};
    }
    void return_void() noexcept { progress = 1; }
    void unhandled_exception() noexcept { failure = std::current_exception(); }

    double progress = 0;
    std::exception_ptr failure;
  };

  Job(Job&& other) noexcept : handle_(std::exchange(other.handle_, {})) {}
  Job& operator=(Job&&) = delete;
  ~Job() {
    if (handle_) handle_.destroy();
  }

  /// Does the next slice.
  void advance() {
    handle_.resume();
    if (handle_.promise().failure) std::rethrow_exception(handle_.promise().failure);
  }

  bool done() const { return handle_.done(); }
  double progress() const { return handle_.promise().progress; }

 private:
  explicit Job(std::coroutine_handle<promise_type> handle) : handle_(handle) {}

  std::coroutine_handle<promise_type> handle_;
};

}  // namespace foveal
