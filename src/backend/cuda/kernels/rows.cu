#include "backend/cuda/kernels/device.cuh"

namespace foveal::cuda {
namespace {

__global__ void copy_rows(CopyRows job) {
  const auto [row, column] = cell_of_thread(job.to.columns);
  if (row >= job.to.rows) return;
  const int source = job.chosen != nullptr ? job.chosen[row] : row;
  const float value = column < job.from.columns ? row_of(job.from, source)[column] : 0;
  float& target = row_of(job.to, row)[column];
  target = job.adds ? target + value : value;
}

__global__ void embed(Embed job) {
  const auto [row, column] = cell_of_thread(job.out.columns);
  if (row >= job.out.rows) return;
  row_of(job.out, row)[column] = widen(job.table[std::int64_t{job.ids[row]} * job.out.columns + column]);
}

__global__ void unfold(Unfold job) {
  const auto [row, column] = cell_of_thread(job.out.columns);
  if (row >= job.out.rows) return;
  const auto [channel, within] = cell_at(column, job.down.window * job.across.window);
  const int y = row % job.down.places * job.down.stride - job.down.padding + within / job.across.window;
  const int x = row / job.down.places * job.across.stride - job.across.padding + within % job.across.window;
  const bool inside = y >= 0 && y < job.down.points && x >= 0 && x < job.across.points;
  row_of(job.out, row)[column] = inside ? row_of(job.plane, x * job.down.points + y)[channel] : 0;
}

__device__ float block_sum(float value) {
  __shared__ float of_warps[kWarps];
  value = warp_sum(value);
  __syncthreads();  // An earlier sum may still be being read.
  if (lane() == 0) of_warps[threadIdx.x / kLanes] = value;
  __syncthreads();
  float total = 0;
  for (const float part : of_warps) total += part;
  return total;
}

/// A block for each row.
__global__ void add_norm(AddNorm job) {
  const int row = static_cast<int>(blockIdx.x);
  const int first = static_cast<int>(threadIdx.x);
  const int width = job.x.columns;
  float* x = row_of(job.x, row);
  float sum = 0;
  for (int i = first; i < width; i += kThreads) {
    if (job.addend.data != nullptr) x[i] += row_of(job.addend, row)[i];
    sum += x[i];
  }
  const float mean = job.bias != nullptr ? block_sum(sum) / static_cast<float>(width) : 0;
  float squares = 0;
  for (int i = first; i < width; i += kThreads) squares += (x[i] - mean) * (x[i] - mean);
  const float scale = 1 / sqrtf(block_sum(squares) / static_cast<float>(width) + job.epsilon);
  for (int i = first; i < width; i += kThreads) {
    row_of(job.out, row)[i] = (x[i] - mean) * scale * job.gain[i] + (job.bias != nullptr ? job.bias[i] : 0);
  }
}

}  // namespace

cudaError_t start(const CopyRows& job, cudaStream_t stream) {
  return launch(copy_rows, job, stream, blocks_for_threads(job.to.rows, job.to.columns));
}

cudaError_t start(const Embed& job, cudaStream_t stream) {
  return launch(embed, job, stream, blocks_for_threads(job.out.rows, job.out.columns));
}

cudaError_t start(const Unfold& job, cudaStream_t stream) {
  return launch(unfold, job, stream, blocks_for_threads(job.out.rows, job.out.columns));
}

cudaError_t start(const AddNorm& job, cudaStream_t stream) { return launch(add_norm, job, stream, job.x.rows); }

}  // namespace foveal::cuda
