#include "platform/crowding.h"

#include <sys/resource.h>

#include <algorithm>
#include <thread>
#include <utility>

namespace foveal {
namespace {

std::int64_t switches_so_far() {
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  return usage.ru_nivcsw;
}

}  // namespace

Crowding::Crowding(Crowd& crowd, std::function<void(bool)> set_pinned)
    : crowd_(crowd), set_pinned_(std::move(set_pinned)) {
  set_pinned_(true);
  restart();
}

void Crowding::restart() {
  since_ = Clock::now();
  switches_ = switches_so_far();
  naps_seen_ = crowd_.naps;
}

void Crowding::nap_if_crowded() {
  using namespace std::chrono_literals;
  constexpr int kSwitchesPerMs = 2;
  const std::int64_t ms = (Clock::now() - since_) / 1ms;
  if (ms == 0) return;
  const bool is_crowded = switches_so_far() - switches_ > kSwitchesPerMs * ms;
  // After another's nap there may be room, so this one then starts to count again.
  if (is_crowded && crowd_.naps.compare_exchange_strong(naps_seen_, naps_seen_ + 1)) {
    if (last_nap_ == 0ms) ++crowd_.unpinned;
    set_pinned_(false);
    last_nap_ = std::clamp(2 * last_nap_, 1ms, 64ms);
    std::this_thread::sleep_for(last_nap_);
    woke_ = Clock::now();
  } else if (last_nap_ > 0ms && since_ - woke_ > 1s) {
    set_pinned_(true);
    --crowd_.unpinned;
    last_nap_ = 0ms;
  }
  restart();
}

}  // namespace foveal
