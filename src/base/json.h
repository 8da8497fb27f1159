#pragma once

#include <filesystem>
#include <nlohmann/json.hpp>
#include <string_view>

namespace foveal {

/// Keeps the order of keys, which chat templates print. Lookups are linear, so iterate over a large object.
using Json = nlohmann::ordered_json;

inline constexpr int kMaxJsonDepth = 200;

/// Refuses text that is not JSON or that nests too deeply, naming `source`.
Json parse_json(std::string_view text, std::string_view source);

Json read_json(const std::filesystem::path& path);

}  // namespace foveal
