#pragma once

#include <string>
#include <vector>

#include "foveal/hub.h"
#include "foveal/packed.h"

namespace foveal {

/// A row of `foveal list`: a model in the Hugging Face cache, or a folder of which there are only packed weights.
struct CacheEntry {
  std::int64_t packed_bytes() const;

  CachedModel model;
  std::string state;  ///< "ready", "incomplete", "unsupported", "adapter" or "folder".
  std::vector<PackedWeights> packed;
};

/// Moves those that were packed from a folder inside `folder` out of `all`. The `origin` is their model's folder, or
/// their adapter's.
std::vector<PackedWeights> take_packed_from(const std::filesystem::path& folder, std::vector<PackedWeights>& all,
                                            std::filesystem::path PackedWeights::* origin = &PackedWeights::model);
/// Moves those of a cached model out of `all`.
std::vector<PackedWeights> take_packed_from(const CachedModel& model, std::vector<PackedWeights>& all);

}  // namespace foveal
