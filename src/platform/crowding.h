#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>

namespace foveal {

/// What the workers of one pool know of each other.
struct Crowd {
  std::atomic<int> naps = 0;
  std::atomic<int> unpinned = 0;
};

/// Notices that a worker keeps handing its core to other threads, as when a container has fewer cores than it sees.
/// The worker then naps, which costs the others nothing: its tasks are stolen, and nobody has to wake it. It is
/// unpinned until things have been calm for a while, so that it can wake on a core that is idle.
class Crowding {
 public:
  Crowding(Crowd& crowd, std::function<void(bool)> set_pinned);

  void nap_if_crowded();

 private:
  using Clock = std::chrono::steady_clock;

  void restart();

  Crowd& crowd_;
  std::function<void(bool)> set_pinned_;
  std::chrono::milliseconds last_nap_{};  ///< Zero while things are calm.
  Clock::time_point woke_;

  // As they were when the counting started.
  Clock::time_point since_;
  std::int64_t switches_ = 0;
  int naps_seen_ = 0;
};

}  // namespace foveal
