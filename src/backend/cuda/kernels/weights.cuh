#pragma once

#include "backend/cuda/kernels/device.cuh"

namespace foveal::cuda {

/// What a thread reads at once.
constexpr int kPiece = 8;
struct Piece {
  float values[kPiece];
};

__device__ inline Piece load_floats(const float* aligned) {
  const float4 low = reinterpret_cast<const float4*>(aligned)[0];
  const float4 high = reinterpret_cast<const float4*>(aligned)[1];
  return {{low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w}};
}

template <Format kFormat>
__device__ Piece load_weights(const PackedWeights& weights, int expert, int row, int column) {
  const int rows = weights.outputs * (weights.gated ? 2 : 1);
  const std::int64_t first = (std::int64_t{expert} * rows + row) * weights.inputs + column;
  if constexpr (kFormat == Format::kBFloat16) {
    const uint4 loaded = reinterpret_cast<const uint4*>(weights.values)[first / kPiece];
    const std::uint32_t words[] = {loaded.x, loaded.y, loaded.z, loaded.w};
    Piece piece;
    for (int i = 0; i < kPiece; ++i) piece.values[i] = widen(static_cast<std::uint16_t>(words[i / 2] >> i % 2 * 16));
    return piece;
  } else {
    // A code is its weight's number of steps, plus half the range.
    constexpr int kBits = kFormat == Format::kInt8 ? 8 : 4;
    const std::uint64_t codes = kBits == 8 ? reinterpret_cast<const std::uint64_t*>(weights.values)[first / kPiece]
                                           : reinterpret_cast<const std::uint32_t*>(weights.values)[first / kPiece];
    const float step = widen(weights.steps[first / kGroup]);
    Piece piece = load_floats(weights.column_scales + std::int64_t{expert} * weights.inputs + column);
    for (int i = 0; i < kPiece; ++i) {
      const int code = static_cast<int>(codes >> i * kBits) & ((1 << kBits) - 1);
      piece.values[i] *= step * static_cast<float>(code - (1 << (kBits - 1)));
    }
    return piece;
  }
}

}  // namespace foveal::cuda
