#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "base/units.h"
#include "platform/topology.h"

namespace foveal {

/// Which of a job's tasks belong to which thread. Each has one run of them, in proportion to its core's speed, so it
/// reads the same weights at every step.
class TaskShares {
 public:
  /// `cores` is empty, or has one for each thread.
  TaskShares(int threads, std::span<const Core> cores) : speeds_before_(threads + 1) {
    for (int i = 0; i < threads; ++i) speeds_before_[i + 1] = speeds_before_[i] + (cores.empty() ? 1 : cores[i].speed);
  }

  int threads() const { return static_cast<int>(speeds_before_.size()) - 1; }

  /// A thread's run ends where the next one's starts.
  int first(int thread, int tasks) const {
    return static_cast<int>(ceil_div(tasks * speeds_before_[thread], speeds_before_.back()));
  }

  /// A thread that has done its own run takes from the ends of so many of the runs after it. A job of few tasks is not
  /// worth a long search. Thread 0 looks at all, so that a job never waits for a thread that has not started on it.
  int reach(int thread, int tasks) const {
    constexpr int kNeighbours = 4;
    return std::min(threads() - 1, thread == 0 ? threads() : kNeighbours * ceil_div(tasks, threads()));
  }

 private:
  std::vector<std::int64_t> speeds_before_;
};

}  // namespace foveal
