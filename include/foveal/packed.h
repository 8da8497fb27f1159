#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

#include "foveal/error.h"

namespace foveal {

/// One model's weights in the format of one precision and instruction set. Any load can make them again.
struct PackedWeights {
  std::filesystem::path file;
  std::filesystem::path model;  ///< The folder they were packed from, or the file itself if that is too damaged to say.
  std::int64_t bytes = 0;
  std::filesystem::path adapter;  ///< The folder of the adapter that is merged into them, if there is one.
};

/// `FOVEAL_CACHE`, or foveal's folder among the user's caches. Empty if the environment names neither.
std::filesystem::path packed_cache_folder();

/// Sorted by model.
std::vector<PackedWeights> list_packed_weights();

void remove_packed_weights(const PackedWeights& weights);

}  // namespace foveal
