#include "cli/cache_entry.h"

#include <algorithm>

namespace foveal {

std::int64_t CacheEntry::packed_bytes() const {
  std::int64_t bytes = 0;
  for (const PackedWeights& weights : packed) bytes += weights.bytes;
  return bytes;
}

std::vector<PackedWeights> take_packed_from(const std::filesystem::path& folder, std::vector<PackedWeights>& all,
                                            std::filesystem::path PackedWeights::* origin) {
  const std::string inside = weakly_canonical(folder) / "";
  const auto matches = [&](const PackedWeights& weights) {
    return (weights.*origin / "").native().starts_with(inside);
  };
  std::vector<PackedWeights> taken;
  std::ranges::copy_if(all, std::back_inserter(taken), matches);
  std::erase_if(all, matches);
  return taken;
}

std::vector<PackedWeights> take_packed_from(const CachedModel& model, std::vector<PackedWeights>& all) {
  if (model.tag.empty()) return take_packed_from(model.folder, all);
  std::vector<PackedWeights> taken;
  for (const CachedRevision& revision : model.revisions) {
    std::ranges::move(take_packed_from(revision.folder, all), std::back_inserter(taken));
  }
  return taken;
}

}  // namespace foveal
