#pragma once

#include <filesystem>
#include <optional>
#include <vector>

namespace foveal::orbax {

/// The file that makes a folder a checkpoint.
inline constexpr const char* kTreeFile = "_METADATA";

/// Of the relative folders that have that file, the one that a user means: the folder itself, its `items` or
/// `model_params`, or those of its latest step.
std::optional<std::filesystem::path> choose_folder(const std::vector<std::filesystem::path>& candidates);

/// Refuses a folder that has no checkpoint in any of those places.
std::filesystem::path locate(const std::filesystem::path& folder);

}  // namespace foveal::orbax
