#pragma once

#include <condition_variable>
#include <cstdint>
#include <mutex>

#include "base/units.h"

namespace foveal {

/// Lets threads that each want all the cores have them one after the other, in the order of their asking.
class Turns {
 public:
  /// One thread's claim. It ends its turn when it is destroyed.
  class Claim {
   public:
    explicit Claim(Turns& turns) : turns_(turns) {}
    Claim(const Claim&) = delete;
    Claim& operator=(const Claim&) = delete;
    ~Claim() { end_turn(); }

    /// Returns once it is this thread's turn. A turn that has lasted `slice_ms` first goes to those who wait.
    void await_turn(double slice_ms);
    void end_turn();

   private:
    Turns& turns_;
    bool has_turn_ = false;
    Stopwatch since_turn_;
  };

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::uint64_t tickets_ = 0;
  std::uint64_t served_ = 0;
};

}  // namespace foveal
