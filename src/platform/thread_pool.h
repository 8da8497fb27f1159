#pragma once

#include <atomic>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

#include "platform/crowding.h"
#include "platform/task_shares.h"

namespace foveal {

/// Runs numbered tasks on a fixed set of threads, the caller's among them. One caller at a time.
class ThreadPool {
 public:
  /// With a core for each thread, the pool's own threads are pinned, and the caller is kept on the first core.
  explicit ThreadPool(int threads, std::vector<Core> cores = {});
  ~ThreadPool();

  int size() const { return shares_.threads(); }
  const std::vector<Core>& cores() const { return cores_; }
  /// For a thread that will do nothing else than call this pool.
  void pin_caller() const;

  /// So many tasks keep the threads busy to the end, if their sizes are alike.
  int ample_tasks() const { return 16 * size(); }

  /// Calls `work(task, thread)` for each task below `tasks`. Neighbouring tasks mostly go to one thread, in rising
  /// order. Rethrows what a task throws.
  template <class Work>
  void run(int tasks, const Work& work) {
    if (tasks == 1) return work(0, 0);
    const auto call = [](const void* erased, int task, int thread) {
      (*static_cast<const Work*>(erased))(task, thread);
    };
    run_job({call, &work, tasks});
  }

  /// Calls `work(item)` for each item, in tasks that are worth a thread. An item takes about as long as to copy
  /// `values` numbers.
  template <class Work>
  void for_each(int items, int values, const Work& work) {
    constexpr int kLeastValues = 8192;
    const int per_task = std::max(ceil_div(kLeastValues, std::max(1, values)), items / ample_tasks());
    run(ceil_div(items, per_task), [&](int task, int /*thread*/) {
      for (int item = task * per_task; item < std::min(items, (task + 1) * per_task); ++item) work(item);
    });
  }

 private:
  struct Job {
    void (*call)(const void* work, int task, int thread) = nullptr;
    const void* work = nullptr;
    int tasks = 0;
  };

  /// All that a thread needs to claim work, in one word. A lot is one task, or a few if a job has very many.
  struct Announcement {
    std::uint64_t job : 40;
    std::uint64_t lots : 24;
  };

  /// How many lots have been taken from each end of a thread's run. Counts from an earlier job stand for none, so
  /// nobody has to reset them.
  struct Taken {
    std::uint64_t job : 40;
    std::uint64_t front : 12;
    std::uint64_t back : 12;
  };
  static constexpr int kMostLots = (1 << 12) - 1;

  /// Each thread has counters of its own, so that no line of the cache is fought over by all.
  struct Counters {
    alignas(128) std::atomic<Taken> taken{};
    alignas(128) std::atomic<std::uint64_t> finished = 0;
  };

  void run_job(const Job& job);
  int await_bell(int heard);
  void await_finish();
  void work_on(Announcement announced, int thread);
  int claim(Announcement announced, int owner, bool from_front);
  void run_lot(int lot, int lots, int thread);
  void send_caller_home();
  void close();

  const std::vector<Core> cores_;
  const TaskShares shares_;
  std::vector<Counters> counters_;

  alignas(128) Job job_;
  std::atomic<Announcement> announced_{};
  std::atomic<int> bell_ = 0;  ///< Changes with each job, since a thread can sleep only on an int.
  std::atomic<bool> is_closing_ = false;

  alignas(128) std::atomic<int> caller_sleeps_ = 0;
  std::atomic<int> sleepers_ = 0;  ///< Workers that wait for the bell.
  Crowd crowd_;
  alignas(128) std::uint64_t lots_so_far_ = 0;
  std::mutex failure_mutex_;
  std::exception_ptr failure_;
  std::vector<std::jthread> workers_;
};

}  // namespace foveal
