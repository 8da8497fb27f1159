#pragma once

#include <sys/resource.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <thread>

namespace foveal {

/// Notices that a worker keeps handing its core to other threads, as when a container has fewer cores than it sees.
/// The worker then naps, which costs the others nothing: its tasks are stolen, and nobody has to wake it.
class Crowding {
 public:
  /// `naps` counts those of the whole pool.
  explicit Crowding(std::atomic<int>& naps) : naps_(naps) { restart(); }

  void nap_if_crowded() {
    using namespace std::chrono_literals;
    constexpr int kSwitchesPerMs = 2;
    const std::int64_t ms = (Clock::now() - since_) / 1ms;
    if (ms == 0) return;
    // After another's nap there may be room, so each worker starts to count again.
    const bool is_crowded = switches_so_far() - switches_ > kSwitchesPerMs * ms;
    if (is_crowded && naps_.compare_exchange_strong(naps_seen_, naps_seen_ + 1)) std::this_thread::sleep_for(50ms);
    restart();
  }

 private:
  using Clock = std::chrono::steady_clock;

  static std::int64_t switches_so_far() {
    rusage usage{};
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nivcsw;
  }

  void restart() {
    since_ = Clock::now();
    switches_ = switches_so_far();
    naps_seen_ = naps_;
  }

  std::atomic<int>& naps_;
  Clock::time_point since_;
  std::int64_t switches_ = 0;
  int naps_seen_ = 0;
};

}  // namespace foveal
