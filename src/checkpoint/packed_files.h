#pragma once

#include <filesystem>
#include <span>
#include <string_view>
#include <vector>

// The files of the packed cache. Each starts with a header that names its model's folder.

namespace foveal {

inline constexpr int kPackedHeaderBytes = 8192;

/// `model` is canonical.
std::filesystem::path packed_file(const std::filesystem::path& model, std::string_view packing);

/// Writes a header and `pieces` to a file that has no name until it is whole, so that neither Ctrl-C nor a second
/// writer leaves a part of one. Throws `std::system_error`.
void write_packed_file(const std::filesystem::path& file, const std::filesystem::path& model,
                       const std::vector<std::span<const std::byte>>& pieces);

}  // namespace foveal
