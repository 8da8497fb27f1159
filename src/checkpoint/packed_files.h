#pragma once

#include <filesystem>
#include <span>
#include <string_view>
#include <vector>

#include "platform/file.h"

// The files of the packed cache. Each starts with a header that names its model's folder.

namespace foveal {

inline constexpr int kPackedHeaderBytes = 8192;

/// `model` is canonical.
std::filesystem::path packed_file(const std::filesystem::path& model, std::string_view packing);

/// The bytes that `FOVEAL_CACHE_GB` allows. Refuses what is no number.
std::int64_t packed_cache_budget();

/// Counts as a use of the file, and keeps it in the cache for as long as it is open.
std::shared_ptr<const File> open_packed_file(const std::filesystem::path& file);

/// First removes the files that were used longest ago and that nobody has open, until this one fits the `budget` or
/// none is left. Then it writes a header and `pieces` to a file that has no name until it is whole, so that neither
/// Ctrl-C nor a second writer leaves a part of one. Throws `std::system_error`.
void write_packed_file(const std::filesystem::path& file, const std::filesystem::path& model,
                       const std::vector<std::span<const std::byte>>& pieces, std::int64_t budget);

}  // namespace foveal
