#pragma once

#include <mma.h>

#include "backend/cuda/kernels/device.cuh"

// The operands of the tensor cores.

namespace foveal::cuda {

namespace wmma = nvcuda::wmma;

inline constexpr int kSide = 16;

using LeftFragment = wmma::fragment<wmma::matrix_a, kSide, kSide, kSide, __nv_bfloat16, wmma::row_major>;
/// For rows that are multiplied with the left one's rows, as keys and weights are.
using TransposedFragment = wmma::fragment<wmma::matrix_b, kSide, kSide, kSide, __nv_bfloat16, wmma::col_major>;
using RightFragment = wmma::fragment<wmma::matrix_b, kSide, kSide, kSide, __nv_bfloat16, wmma::row_major>;
using SumFragment = wmma::fragment<wmma::accumulator, kSide, kSide, kSide, float>;

__device__ inline const __nv_bfloat16* as_bfloat16(const std::uint16_t* bits) {
  return reinterpret_cast<const __nv_bfloat16*>(bits);
}

}  // namespace foveal::cuda
