#pragma once

#include <nlohmann/json.hpp>
#include <string_view>

namespace foveal {

/// Keeps the order of keys, which chat templates print. Lookups are linear, so iterate over a large object.
using Json = nlohmann::ordered_json;

inline constexpr int kMaxJsonDepth = 200;

/// Refuses text that is not JSON, that nests too deeply or that has too many values, naming `source`. Half a surrogate
/// pair becomes U+FFFD.
Json parse_json(std::string_view text, std::string_view source, std::size_t most_values = SIZE_MAX);

}  // namespace foveal
