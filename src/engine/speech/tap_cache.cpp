#include "engine/speech/tap_cache.h"

namespace foveal {

std::span<const float> TapCache::find(const ContentKey& block) {
  const auto found = places_.find(block);
  if (found == places_.end()) return {};
  entries_.splice(entries_.begin(), entries_, found->second);
  return found->second->second;
}

void TapCache::add(const ContentKey& block, std::span<const float> taps) {
  if (!find(block).empty()) return;
  entries_.emplace_front(block, std::vector(taps.begin(), taps.end()));
  places_[block] = entries_.begin();
  for (values_ += taps.size(); values_ > most_values_; entries_.pop_back()) {
    values_ -= entries_.back().second.size();
    places_.erase(entries_.back().first);
  }
}

}  // namespace foveal
