#pragma once

#include <atomic>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

namespace foveal {

/// Runs numbered tasks on a fixed set of threads, the caller's among them. One caller at a time.
class ThreadPool {
 public:
  explicit ThreadPool(int threads);
  ~ThreadPool();

  int size() const { return static_cast<int>(workers_.size()) + 1; }

  /// Calls `work(task, thread)` for each task below `tasks`, claimed in rising order. Rethrows what a task throws.
  template <class Work>
  void run(int tasks, const Work& work) {
    if (tasks == 1) return work(0, 0);
    const auto call = [](const void* erased, int task, int thread) {
      (*static_cast<const Work*>(erased))(task, thread);
    };
    run_job({call, &work, tasks});
  }

 private:
  struct Job {
    void (*call)(const void* work, int task, int thread) = nullptr;
    const void* work = nullptr;
    int tasks = 0;
  };
  static constexpr int kClosing = -1;

  void run_job(const Job& job);
  void claim_tasks(int thread);
  void close();

  Job job_;
  alignas(64) std::atomic<int> unclaimed_ = 0;
  alignas(64) std::atomic<int> unfinished_ = 0;
  std::mutex failure_mutex_;
  std::exception_ptr failure_;
  std::vector<std::jthread> workers_;
};

}  // namespace foveal
