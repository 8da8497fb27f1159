#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <mutex>
#include <span>
#include <vector>

#include "platform/task_shares.h"

namespace foveal {

/// How long a job would take if each thread had a core, given its tasks' times. Threads take tasks as a pool's do.
double schedule_tasks(const TaskShares& shares, std::span<const double> times);

/// What it costs to hand a job out and to learn that it is done.
struct JoinCost {
  /// Times a pool on these cores.
  static JoinCost measure(std::vector<Core> cores);

  double awake_ms = 0;
  double asleep_ms = 0;  ///< After a pause in which the threads have stopped spinning.
};

/// Predicts a machine that has a core for every thread. While one exists, each pool runs its tasks one after another on
/// the caller's thread, and they are timed. Whatever happens between the jobs counts as serial.
class Rehearsal {
 public:
  using Clock = std::chrono::steady_clock;

  /// A serial stretch, and the job that follows it.
  struct Step {
    double predicted_ms() const { return serial_ms + join_ms + scheduled_ms; }

    Clock::time_point start;
    double serial_ms = 0;
    double join_ms = 0;
    double tasks_ms = 0;      ///< On one core.
    double scheduled_ms = 0;  ///< On a core for each thread.
  };

  /// No pool may be at work when it is made or destroyed.
  explicit Rehearsal(JoinCost join) : join_(join) { current_ = this; }
  Rehearsal(const Rehearsal&) = delete;
  Rehearsal& operator=(const Rehearsal&) = delete;
  ~Rehearsal() { current_ = nullptr; }

  static Rehearsal* current() { return current_; }

  void run(const TaskShares& shares, int tasks, const std::function<void(int)>& work);

  /// The steps whose jobs start in this time, and then one without a job.
  std::vector<Step> between(Clock::time_point from, Clock::time_point to) const;

 private:
  struct TimedJob {
    Clock::time_point start;
    Clock::time_point end;  ///< After the scheduling, which a real run would not do.
    double tasks_ms;
    double scheduled_ms;
  };

  static inline std::atomic<Rehearsal*> current_ = nullptr;

  JoinCost join_;
  mutable std::mutex mutex_;
  std::vector<TimedJob> jobs_;
};

}  // namespace foveal
