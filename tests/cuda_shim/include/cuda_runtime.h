#pragma once

// What kernels use. Blocks run one after another, so shared memory is a static variable.
// NOLINTBEGIN(readability-identifier-naming): the names are NVIDIA's.

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <functional>

#include "cuda_runtime_api.h"

#define __global__
#define __device__
#define __host__
#define __shared__ static

using std::max;
using std::min;

struct dim3 {
  dim3(unsigned first = 1, unsigned second = 1) : x(first), y(second) {}
  unsigned x;
  unsigned y;
};

struct alignas(16) uint4 {
  unsigned x, y, z, w;
};

struct alignas(16) float4 {
  float x, y, z, w;
};

struct cudaLaunchConfig_t {
  dim3 gridDim;
  dim3 blockDim;
  cudaStream_t stream;
};

inline dim3 blockIdx;
inline dim3 threadIdx;

namespace shim {

/// Aborts, as the shim does for whatever CUDA would refuse or leave undefined.
void require(bool holds, const char* rule);
void enqueue(const cudaLaunchConfig_t& config, std::function<void()> thread);
/// Waits for the whole warp, and gives the value of each of its lanes.
const std::uint32_t* exchange(unsigned mask, std::uint32_t value);

}  // namespace shim

template <class Job>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* config, void (*kernel)(Job), const Job& job) {
  shim::enqueue(*config, [kernel, job] { kernel(job); });
  return cudaSuccess;
}

void __syncthreads();
inline void __syncwarp() { shim::exchange(~0U, 0); }

inline float __shfl_xor_sync(unsigned mask, float value, int flipped) {
  const std::uint32_t* values = shim::exchange(mask, std::bit_cast<std::uint32_t>(value));
  return std::bit_cast<float>(values[(threadIdx.x % 32) ^ flipped]);
}

inline unsigned __ballot_sync(unsigned mask, bool vote) {
  const std::uint32_t* votes = shim::exchange(mask, vote);
  unsigned lanes = 0;
  for (int lane = 0; lane < 32; ++lane) lanes |= votes[lane] << lane;
  return lanes;
}

inline int __popc(unsigned bits) { return std::popcount(bits); }
inline float __uint_as_float(unsigned bits) { return std::bit_cast<float>(bits); }

// NOLINTEND(readability-identifier-naming)
