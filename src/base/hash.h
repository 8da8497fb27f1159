#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace foveal {

/// XXH3. It finds damage and tells things apart, but does not resist crafted collisions.
std::uint64_t hash_of(std::span<const std::byte> bytes, std::uint64_t seed = 0);

inline std::uint64_t hash_of(std::string_view text, std::uint64_t seed = 0) {
  return hash_of(std::as_bytes(std::span(text)), seed);
}

}  // namespace foveal
