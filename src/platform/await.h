#pragma once

#include <atomic>

namespace foveal {

/// Waits until `done` holds for the counter's value, and gives that. It spins briefly, then sleeps until notified.
template <class Done>
int await(const std::atomic<int>& counter, Done done) {
  // Long enough to bridge the serial gaps inside a step, since waking a sleeper costs tens of microseconds.
  constexpr int kSpins = 4000;
  for (int spin = 0;; ++spin) {
    const int value = counter.load();
    if (done(value)) return value;
    if (spin >= kSpins) {
      counter.wait(value);
      continue;
    }
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    asm volatile("isb");
#endif
  }
}

}  // namespace foveal
