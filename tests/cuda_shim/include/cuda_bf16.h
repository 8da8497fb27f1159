#pragma once

// NOLINTBEGIN(readability-identifier-naming): the names are NVIDIA's.

#include <bit>
#include <cstdint>

struct __nv_bfloat16 {
  float value() const { return std::bit_cast<float>(std::uint32_t{bits} << 16); }
  std::uint16_t bits;
};

inline __nv_bfloat16 __float2bfloat16_rn(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  const std::uint32_t rest = bits & 0xFFFF;
  const bool goes_up = rest > 0x8000 || (rest == 0x8000 && (bits & 0x10000) != 0);
  return {static_cast<std::uint16_t>((bits & 0x7FFFFFFF) > 0x7F800000 ? 0x7FFF : (bits >> 16) + goes_up)};
}

inline std::uint16_t __bfloat16_as_ushort(__nv_bfloat16 value) { return value.bits; }

// NOLINTEND(readability-identifier-naming)
