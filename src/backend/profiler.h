#pragma once

#include <mutex>
#include <string_view>
#include <vector>

#include "base/units.h"
#include "foveal/profile.h"

namespace foveal {

/// Adds up the time and the work of a backend's operations.
class Profiler {
 public:
  struct Work {
    std::string_view name;
    std::string_view format;
    int rows = 0;
    int shape[2] = {};
    double operations = 0;
    double bytes = 0;
  };

  /// Times its own life.
  class Timer {
   public:
    Timer(Profiler& profiler, const Work& work) : profiler_(profiler), work_(work) {}
    Timer(const Timer&) = delete;
    Timer& operator=(const Timer&) = delete;
    ~Timer() { profiler_.add(work_, stopwatch_.milliseconds() / 1000); }

   private:
    Profiler& profiler_;
    Work work_;
    Stopwatch stopwatch_;
  };

  /// Safe from any thread.
  std::vector<OperationProfile> totals() const;

 private:
  struct Total {
    Work first;
    OperationProfile sums;
  };

  void add(const Work& work, double seconds);

  mutable std::mutex mutex_;
  std::vector<Total> totals_;
};

}  // namespace foveal
