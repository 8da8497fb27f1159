#pragma once

#include <atomic>
#include <chrono>
#include <thread>

namespace foveal {

/// Long enough to bridge the serial gaps inside a step, since waking a sleeper costs tens of microseconds.
inline constexpr std::chrono::microseconds kSpinTime{300};

/// Spins until `done()`, or for `kSpinTime`, and says whether it is done.
template <class Done>
bool spin_until(Done done) {
  constexpr int kSpinsPerYield = 64;
  using Clock = std::chrono::steady_clock;
  for (Clock::time_point deadline{};;) {
    for (int spin = 0; spin < kSpinsPerYield; ++spin) {
      if (done()) return true;
#if defined(__x86_64__)
      __builtin_ia32_pause();
#elif defined(__aarch64__)
      asm volatile("isb");
#endif
    }
    const Clock::time_point now = Clock::now();
    if (deadline == Clock::time_point{}) deadline = now + kSpinTime;
    if (now > deadline) return false;
    // With more threads than cores, the one that is awaited may need this very core.
    std::this_thread::yield();
  }
}

/// Waits until `done` holds for the counter's value, and gives that. It spins briefly, then sleeps until notified.
template <class Done>
int await(const std::atomic<int>& counter, Done done) {
  int value = 0;
  const auto check = [&] { return done(value = counter.load()); };
  if (spin_until(check)) return value;
  while (!check()) counter.wait(value);
  return value;
}

}  // namespace foveal
