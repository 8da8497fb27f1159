#pragma once

#include <cuda_bf16.h>
#include <cuda_runtime.h>

#include "backend/cuda/launches.h"

namespace foveal::cuda {

inline constexpr int kLanes = 32;
inline constexpr int kWarps = 4;
inline constexpr int kThreads = kWarps * kLanes;
inline constexpr unsigned kAllLanes = 0xFFFFFFFF;

/// Every kernel has blocks of `kThreads`. An empty grid is nothing to do.
template <class Job>
cudaError_t launch(void (*kernel)(Job), const Job& job, cudaStream_t stream, std::int64_t blocks, int layers = 1) {
  if (blocks == 0 || layers == 0) return cudaSuccess;
  cudaLaunchConfig_t config{};
  config.gridDim = dim3(static_cast<unsigned>(blocks), layers);
  config.blockDim = dim3(kThreads);
  config.stream = stream;
  return cudaLaunchKernelEx(&config, kernel, job);
}

inline std::int64_t blocks_for_threads(std::int64_t rows, int columns) {
  return (rows * columns + kThreads - 1) / kThreads;
}
inline std::int64_t blocks_for_warps(std::int64_t rows, int columns = 1) {
  return (rows * columns + kWarps - 1) / kWarps;
}

struct Cell {
  int row;
  int column;
};

__device__ inline Cell cell_at(std::int64_t index, int columns) {
  return {static_cast<int>(index / columns), static_cast<int>(index % columns)};
}

// In a grid of so many columns, whose last block may reach past its rows.
__device__ inline Cell cell_of_thread(int columns) {
  return cell_at(std::int64_t{blockIdx.x} * kThreads + threadIdx.x, columns);
}
__device__ inline Cell cell_of_warp(int columns) {
  return cell_at(std::int64_t{blockIdx.x} * kWarps + threadIdx.x / kLanes, columns);
}

__device__ inline int lane() { return static_cast<int>(threadIdx.x % kLanes); }
__device__ inline float* row_of(const View& view, int row) { return view.data + row * view.stride; }

__device__ inline float widen(std::uint16_t bits) { return __uint_as_float(std::uint32_t{bits} << 16); }
__device__ inline std::uint16_t narrow(float value) { return __bfloat16_as_ushort(__float2bfloat16_rn(value)); }

__device__ inline float warp_sum(float value) {
  for (int step = kLanes / 2; step > 0; step /= 2) value += __shfl_xor_sync(kAllLanes, value, step);
  return value;
}

__device__ inline float warp_max(float value) {
  for (int step = kLanes / 2; step > 0; step /= 2) value = fmaxf(value, __shfl_xor_sync(kAllLanes, value, step));
  return value;
}

/// A slot's value follows its key.
__device__ inline std::uint16_t* key_at(const KvLayer& cache, int head, int slot) {
  return cache.data + (std::int64_t{head} * cache.slots + slot) * 2 * cache.padded_head;
}

__host__ __device__ inline int heads_of(const PagedQueries& paged) {
  return paged.queries.columns / paged.cache.head_size;
}

__device__ inline const std::uint16_t* key_of(const PagedQueries& paged, const QueryRun& run, int head, int token) {
  const int block = paged.tables[run.table + token / paged.block_size];
  return key_at(paged.cache, head / (heads_of(paged) / paged.cache.heads),
                block * paged.block_size + token % paged.block_size);
}

}  // namespace foveal::cuda
