#pragma once

#include <filesystem>
#include <span>
#include <string_view>
#include <vector>

#include "foveal/packed.h"
#include "platform/file.h"

// The files of the packed cache. Each starts with a header that names its model's folder, and then its adapter's.

namespace foveal {

inline constexpr int kPackedHeaderBytes = 8192;

/// A model has a file of its own with each adapter. `adapter` may be empty.
PackedWeights place_packed_weights(const std::filesystem::path& model, const std::filesystem::path& adapter,
                                   std::string_view packing);

/// The bytes that `FOVEAL_CACHE_GB` allows. Refuses what is no number.
std::int64_t packed_cache_budget();

/// Counts as a use of the file, and keeps it in the cache for as long as it is open.
std::shared_ptr<const File> open_packed_file(const std::filesystem::path& file);

/// First removes the files that were used longest ago and that nobody has open, until this one fits the `budget` or
/// none is left. Then it writes a header and `pieces` to a file that has no name until it is whole, so that neither
/// Ctrl-C nor a second writer leaves a part of one. Throws `std::system_error`.
void write_packed_file(const PackedWeights& weights, const std::vector<std::span<const std::byte>>& pieces,
                       std::int64_t budget);

}  // namespace foveal
