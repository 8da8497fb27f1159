#pragma once

#include <functional>

#include "platform/thread_pool.h"

namespace foveal {

/// Threads that help to prepare pictures, for any number of callers. A caller that finds them busy works alone, since
/// the cores are then in use anyway.
class HelperPool {
 public:
  /// While it lives, this thread's calls of `share_out` go to the pool. So the decoders and the processors need not
  /// pass one along.
  class Scope {
   public:
    explicit Scope(HelperPool& pool);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    HelperPool* outer_;
  };

  explicit HelperPool(int threads) : pool_(threads) {}

 private:
  friend void share_out(int tasks, const std::function<void(int)>& work);

  ThreadPool pool_;
  std::atomic<bool> is_busy_ = false;
};

/// Calls `work(task)` for each task below `tasks`, with helpers if this thread has any that are free.
void share_out(int tasks, const std::function<void(int)>& work);

}  // namespace foveal
