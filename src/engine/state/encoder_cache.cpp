#include "engine/state/encoder_cache.h"

namespace foveal {

std::shared_ptr<Encoding> EncoderCache::find(const ContentKey& key) {
  const auto found = places_.find(key);
  if (found == places_.end()) return nullptr;
  ++hits_;
  newest_first_.splice(newest_first_.begin(), newest_first_, found->second);
  return found->second->second;
}

void EncoderCache::add(const ContentKey& key, std::shared_ptr<Encoding> encoding) {
  ++misses_;
  newest_first_.emplace_front(key, std::move(encoding));
  places_[key] = newest_first_.begin();
}

void EncoderCache::trim() {
  idle_bytes_ = 0;
  newest_first_.remove_if([&](const auto& entry) {
    const auto& [key, encoding] = entry;
    const std::int64_t bytes = encoding.use_count() == 1 ? encoding->bytes() : 0;
    const bool stays = !encoding->failed() && idle_bytes_ + bytes <= budget_;
    stays ? void(idle_bytes_ += bytes) : void(places_.erase(key));
    return !stays;
  });
}

}  // namespace foveal
