#pragma once

#include <list>
#include <map>
#include <vector>

#include "engine/state/content_key.h"

namespace foveal {

/// What the decoder has made of the media in some blocks of the prefix cache. A voice needs that, and the keys and
/// values do not hold it, so without it each turn of a conversation would compute all its media again.
class TapCache {
 public:
  explicit TapCache(std::size_t most_values) : most_values_(most_values) {}

  /// Empty if it does not have them. They last until the next `add`.
  std::span<const float> find(const ContentKey& block);
  /// Drops those that have been unused the longest.
  void add(const ContentKey& block, std::span<const float> taps);

 private:
  using Entries = std::list<std::pair<ContentKey, std::vector<float>>>;

  std::size_t most_values_;
  std::size_t values_ = 0;
  Entries entries_;  ///< The latest first.
  std::map<ContentKey, Entries::iterator> places_;
};

}  // namespace foveal
