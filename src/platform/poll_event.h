#pragma once

namespace foveal {

/// A flag that `poll` can wait for beside sockets. Once it is set, its descriptor stays readable.
class PollEvent {
 public:
  PollEvent();
  PollEvent(const PollEvent&) = delete;
  PollEvent& operator=(const PollEvent&) = delete;
  ~PollEvent();

  /// Negative if no more files could be opened.
  int descriptor() const { return descriptor_; }

  /// Safe in any thread and in a signal handler.
  void set() const noexcept;

 private:
  int descriptor_;
};

}  // namespace foveal
