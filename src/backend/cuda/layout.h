#pragma once

namespace foveal::cuda {

enum class Format { kBFloat16, kInt8, kInt4 };

constexpr int bits_of(Format format) {
  if (format == Format::kBFloat16) return 16;
  return format == Format::kInt8 ? 8 : 4;
}

/// So many whole-number weights share a step. Rows of every format are padded with zeros to a multiple of it.
inline constexpr int kGroup = 32;
/// Heads in the KV cache are padded with zeros to a multiple of the tensor cores' tile.
inline constexpr int kHeadUnit = 16;

}  // namespace foveal::cuda
