#include "backend/cuda/kernels/weights.cuh"

namespace foveal::cuda {
namespace {

/// `second` is the up of a gated matrix.
__device__ float finish(const PackedWeights& weights, Epilogue epilogue, int output, float sum, float second) {
  constexpr float kRootOfTwoOverPi = 0.7978845608F;
  constexpr float kRootOfHalf = 0.7071067812F;
  const float x = weights.bias != nullptr ? sum + weights.bias[output] : sum;
  if (weights.gated) {
    return x / (1 + expf(-x)) * (weights.bias != nullptr ? second + weights.bias[weights.outputs + output] : second);
  }
  if (epilogue == Epilogue::kSilu) return x / (1 + expf(-x));
  if (epilogue == Epilogue::kGeluTanh) return x / 2 * (1 + tanhf(kRootOfTwoOverPi * (x + 0.044715F * x * x * x)));
  return epilogue == Epilogue::kGeluErf ? x / 2 * (1 + erff(x * kRootOfHalf)) : x;
}

/// A warp's products of one row of weights with `count` rows of inputs.
template <Format kFormat, int kRows>
__device__ void dot_rows(const PackedWeights& weights, int expert, int row, const float* const (&inputs)[kRows],
                         int count, float (&sums)[kRows]) {
#pragma unroll 4
  for (int column = lane() * kPiece; column < weights.inputs; column += kLanes * kPiece) {
    const Piece piece = load_weights<kFormat>(weights, expert, row, column);
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
      if (r >= count) continue;
      const Piece x = load_floats(inputs[r] + column);
      for (int i = 0; i < kPiece; ++i) sums[r] += piece.values[i] * x.values[i];
    }
  }
#pragma unroll
  for (int r = 0; r < kRows; ++r) {
    if (r < count) sums[r] = warp_sum(sums[r]);
  }
}

/// A warp for each output, in a layer of the grid for each group.
template <Format kFormat, int kRows>
__global__ void matvec(Matvec job) {
  const int output = cell_of_warp(1).row;
  if (output >= job.weights.outputs) return;
  const int* group = job.groups.count > 0 ? job.groups.data + std::int64_t{blockIdx.y} * job.groups.stride : nullptr;
  const int expert = group != nullptr ? group[0] : 0;
  const int rows = group != nullptr ? group[1] : job.x.rows;
  const auto target_of = [&](int index) { return group != nullptr ? group[PairGroups::kHeading + index] : index; };

  for (int first = 0; first < rows; first += kRows) {
    const int count = min(kRows, rows - first);
    const float* inputs[kRows];
#pragma unroll
    for (int r = 0; r < kRows; ++r) inputs[r] = row_of(job.x, target_of(min(first + r, rows - 1)) / job.pairs_per_row);
    float sums[kRows] = {};
    float ups[kRows] = {};
    dot_rows<kFormat>(job.weights, expert, output, inputs, count, sums);
    if (job.weights.gated) dot_rows<kFormat>(job.weights, expert, job.weights.outputs + output, inputs, count, ups);
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
      if (r >= count || lane() != 0) continue;
      row_of(job.out, target_of(first + r))[output] = finish(job.weights, job.epilogue, output, sums[r], ups[r]);
    }
  }
}

__global__ void round_rows(RoundRows job) {
  const auto [row, column] = cell_of_thread(job.padded_columns);
  if (row >= job.rows) return;
  const int source = job.chosen != nullptr ? job.chosen[row] : row;
  const bool exists = source >= 0 && source < job.x.rows && column < job.x.columns;
  job.out[std::int64_t{row} * job.padded_columns + column] = narrow(exists ? row_of(job.x, source)[column] : 0);
}

template <Format kFormat>
__global__ void unpack_weights(UnpackWeights job) {
  const auto [row, index] = cell_of_thread(job.weights.inputs / kPiece);
  if (row >= job.rows) return;
  const Piece piece = load_weights<kFormat>(job.weights, 0, job.first_row + row, index * kPiece);
  std::uint16_t* out = job.out + std::int64_t{row} * job.weights.inputs + index * kPiece;
  for (int i = 0; i < kPiece; ++i) out[i] = narrow(piece.values[i]);
}

__global__ void finish_product(FinishProduct job) {
  const auto [row, output] = cell_of_thread(job.out.columns);
  if (row >= job.out.rows) return;
  const float* sums = row_of(job.sums, row);
  row_of(job.out, row)[output] =
      finish(job.weights, job.epilogue, output, sums[output], job.weights.gated ? sums[job.out.columns + output] : 0);
}

template <Format kFormat>
cudaError_t start_matvec(const Matvec& job, cudaStream_t stream) {
  const bool has_one_token = job.groups.count > 0 ? job.groups.stride == PairGroups::kHeading + 1 : job.x.rows == 1;
  return launch(has_one_token ? matvec<kFormat, 1> : matvec<kFormat, Matvec::kMostRows>, job, stream,
                blocks_for_warps(job.weights.outputs), max(1, job.groups.count));
}

}  // namespace

cudaError_t start(const Matvec& job, cudaStream_t stream) {
  if (job.weights.format == Format::kBFloat16) return start_matvec<Format::kBFloat16>(job, stream);
  return job.weights.format == Format::kInt8 ? start_matvec<Format::kInt8>(job, stream)
                                             : start_matvec<Format::kInt4>(job, stream);
}

cudaError_t start(const RoundRows& job, cudaStream_t stream) {
  return launch(round_rows, job, stream, blocks_for_threads(job.rows, job.padded_columns));
}

cudaError_t start(const UnpackWeights& job, cudaStream_t stream) {
  return launch(job.weights.format == Format::kInt8 ? unpack_weights<Format::kInt8> : unpack_weights<Format::kInt4>,
                job, stream, blocks_for_threads(job.rows, job.weights.inputs / kPiece));
}

cudaError_t start(const FinishProduct& job, cudaStream_t stream) {
  return launch(finish_product, job, stream, blocks_for_threads(job.out.rows, job.out.columns));
}

}  // namespace foveal::cuda
