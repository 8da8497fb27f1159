#include "platform/thread_pool.h"

#include <system_error>
#include <utility>

#include "base/error.h"
#include "platform/await.h"

namespace foveal {

ThreadPool::ThreadPool(int threads) {
  try {
    for (int thread = 1; thread < threads; ++thread) {
      workers_.emplace_back([this, thread] {
        while (await(unclaimed_, [](int tasks) { return tasks != 0; }) != kClosing) claim_tasks(thread);
      });
    }
  } catch (const std::system_error& error) {
    close();
    fail("cannot start {} threads: {}; lower `threads`", threads, error.what());
  }
}

ThreadPool::~ThreadPool() { close(); }

void ThreadPool::close() {
  unclaimed_ = kClosing;
  unclaimed_.notify_all();
}

void ThreadPool::run_job(const Job& job) {
  job_ = job;
  unfinished_ = job.tasks;
  unclaimed_ = job.tasks;
  unclaimed_.notify_all();
  claim_tasks(0);
  await(unfinished_, [](int tasks) { return tasks == 0; });
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

// A job waits for its tasks and not for the threads, so one that the system has set aside delays nothing.
// A thread reads job_ only while it holds a task, which keeps that job current.
void ThreadPool::claim_tasks(int thread) {
  for (int left = unclaimed_.load(); left > 0;) {
    if (!unclaimed_.compare_exchange_weak(left, left - 1)) continue;
    try {
      job_.call(job_.work, job_.tasks - left, thread);
    } catch (...) {
      const std::scoped_lock lock(failure_mutex_);
      failure_ = std::current_exception();
    }
    if (--unfinished_ == 0) unfinished_.notify_one();
    left = unclaimed_.load();
  }
}

}  // namespace foveal
