// Products with whole-number weights on the tensor cores. The weights are unpacked on their way, in shared memory.

#include "backend/cuda/kernels/fragments.cuh"
#include "backend/cuda/kernels/weights.cuh"

namespace foveal::cuda {
namespace {

constexpr int kTileParts = RowTiles::kRows / kSide;
constexpr int kGroupStride = kGroup + 8;  ///< Off the period of the memory banks.

struct alignas(32) WarpTiles {
  std::uint16_t weights[kWarps][kSide][kGroupStride];
  float sums[kWarps][RowTiles::kRows][kSide];
};

/// A warp's unpacking of one group of each of `kSide` rows.
template <Format kFormat>
__device__ void unpack_groups(const TileProduct& job, int expert, int first_row, int column,
                              std::uint16_t (&out)[kSide][kGroupStride]) {
  for (int i = lane(); i < kSide * kGroup / kPiece; i += kLanes) {
    const auto [row, index] = cell_at(i, kGroup / kPiece);
    const Piece piece = first_row + row < job.sums.columns
                            ? load_weights<kFormat>(job.weights, expert, first_row + row, column + index * kPiece)
                            : Piece{};
    for (int k = 0; k < kPiece; ++k) out[row][index * kPiece + k] = narrow(piece.values[k]);
  }
}

/// A block for `kSide` outputs, in a layer of the grid for each tile. Its warps share out the inputs, so that even a
/// narrow matrix gives the whole GPU work.
template <Format kFormat>
__global__ void multiply_tiles(TileProduct job) {
  __shared__ WarpTiles shared;
  const int warp = static_cast<int>(threadIdx.x) / kLanes;
  const int first_output = static_cast<int>(blockIdx.x) * kSide;
  const int first_row = static_cast<int>(blockIdx.y) * RowTiles::kRows;
  const int expert = job.tiles.experts != nullptr ? job.tiles.experts[blockIdx.y] : 0;
  const int inputs = job.weights.inputs;

  SumFragment sums[kTileParts];
#pragma unroll
  for (SumFragment& sum : sums) wmma::fill_fragment(sum, 0.0F);
  for (int column = warp * kGroup; column < inputs && expert >= 0; column += kWarps * kGroup) {
    __syncwarp();
    unpack_groups<kFormat>(job, expert, first_output, column, shared.weights[warp]);
    __syncwarp();
    for (int k = 0; k < kGroup; k += kSide) {
      TransposedFragment weights;
      wmma::load_matrix_sync(weights, as_bfloat16(&shared.weights[warp][0][k]), kGroupStride);
#pragma unroll
      for (int part = 0; part < kTileParts; ++part) {
        LeftFragment x;
        const std::uint16_t* start = job.x + std::int64_t{first_row + part * kSide} * inputs + column + k;
        wmma::load_matrix_sync(x, as_bfloat16(start), inputs);
        wmma::mma_sync(sums[part], x, weights, sums[part]);
      }
    }
  }
#pragma unroll
  for (int part = 0; part < kTileParts; ++part) {
    wmma::store_matrix_sync(shared.sums[warp][part * kSide], sums[part], kSide, wmma::mem_row_major);
  }
  __syncthreads();

  for (int i = static_cast<int>(threadIdx.x); i < RowTiles::kRows * kSide; i += kThreads) {
    const auto [row, output] = cell_at(i, kSide);
    if (first_row + row >= job.sums.rows || first_output + output >= job.sums.columns) continue;
    float sum = 0;
    for (const auto& of_warp : shared.sums) sum += of_warp[row][output];
    row_of(job.sums, first_row + row)[first_output + output] = sum;
  }
}

/// A thread for each tile. An empty one has rows of zeros, so any expert will do.
__global__ void list_operands(ListOperands job) {
  const TileProduct& product = job.of;
  const int tile = cell_of_thread(1).row;
  const int count = product.tiles.count;
  if (tile >= count) return;
  const std::int64_t inputs = product.weights.inputs;
  const auto* weights = reinterpret_cast<const std::uint16_t*>(product.weights.values);
  job.addresses[tile] = weights + max(product.tiles.experts[tile], 0) * inputs * product.sums.columns;
  job.addresses[count + tile] = product.x + inputs * tile * RowTiles::kRows;
  job.addresses[2 * count + tile] = row_of(product.sums, tile * RowTiles::kRows);
}

}  // namespace

cudaError_t start(const TileProduct& job, cudaStream_t stream) {
  return launch(job.weights.format == Format::kInt8 ? multiply_tiles<Format::kInt8> : multiply_tiles<Format::kInt4>,
                job, stream, (job.sums.columns + kSide - 1) / kSide, job.tiles.count);
}

cudaError_t start(const ListOperands& job, cudaStream_t stream) {
  return launch(list_operands, job, stream, blocks_for_threads(job.of.tiles.count, 1));
}

}  // namespace foveal::cuda
