#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

namespace foveal::api {

/// About what a request's JSON takes.
struct JsonMemory {
  std::int64_t while_parsed;  ///< With the fields that are read from it.
  std::int64_t fields;
};

inline JsonMemory memory_of_json(std::string_view text) {
  // These are measured, and rounded up.
  constexpr std::int64_t kCopiesInParsing = 4;
  constexpr std::int64_t kBytesPerValue = 100;
  const std::int64_t values = std::ranges::count_if(text, [](char c) { return c == ',' || c == '[' || c == '{'; });
  return {kCopiesInParsing * std::ssize(text) + 2 * kBytesPerValue * values,
          std::ssize(text) + kBytesPerValue * values};
}

}  // namespace foveal::api
