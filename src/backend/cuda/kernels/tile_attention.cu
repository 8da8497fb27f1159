// Attention for prefill and towers. A fragment's layout is opaque, so its rows cannot be rescaled as the peak score
// rises. A first pass over the keys therefore finds the peaks, and a second sums the values.

#include "backend/cuda/kernels/fragments.cuh"

namespace foveal::cuda {
namespace {

// A warp has `kSide` queries, and two lanes share each.
constexpr int kTileKeys = 2 * kSide;
constexpr int kMostChunks = AttendTiles::kMostHead / kSide;
constexpr int kTileStride = AttendTiles::kMostHead + 8;  ///< Off the period of the memory banks.
static_assert(kWarps * kSide == AttendTiles::kMostRows && kSide == kHeadUnit);

struct alignas(32) Tiles {
  std::uint16_t queries[AttendTiles::kMostRows][kTileStride];
  std::uint16_t keys[kTileKeys][kTileStride];
  std::uint16_t values[kTileKeys][kTileStride];
  float scores[AttendTiles::kMostRows][kTileKeys];
  std::uint16_t weights[AttendTiles::kMostRows][kTileKeys];
};

/// One thread's view of a block, which has one head of one run.
class TileWork {
 public:
  __device__ TileWork(const PagedQueries& paged, Tiles& tiles)
      : paged_(paged),
        tiles_(tiles),
        run_(paged.runs[blockIdx.x]),
        head_(static_cast<int>(blockIdx.y)),
        chunks_(paged.cache.padded_head / kSide),
        warp_row_(static_cast<int>(threadIdx.x) / kLanes * kSide),
        row_(warp_row_ + lane() / 2),
        visible_(run_.visible + (paged.causal ? min(row_, run_.rows - 1) : 0)),
        tokens_(run_.visible + (paged.causal ? run_.rows - 1 : 0)) {}

  __device__ void run() {
    load_queries();
    float peak = -INFINITY;
    for (int first = 0; first < tokens_; first += kTileKeys) {
      score_tile(first, false);
      for (int key = lane() % 2; key < min(kTileKeys, visible_ - first); key += 2) {
        peak = fmaxf(peak, tiles_.scores[row_][key]);
      }
    }
    peak = fmaxf(peak, __shfl_xor_sync(kAllLanes, peak, 1));

    SumFragment sums[kMostChunks];
#pragma unroll
    for (SumFragment& sum : sums) wmma::fill_fragment(sum, 0.0F);
    float total = 0;
    for (int first = 0; first < tokens_; first += kTileKeys) {
      score_tile(first, true);
      total += weigh(first, peak);
      add_values(sums);
    }
    write(sums, total + __shfl_xor_sync(kAllLanes, total, 1));
  }

 private:
  __device__ void load_queries() {
    const int size = paged_.cache.head_size;
    for (int i = static_cast<int>(threadIdx.x); i < AttendTiles::kMostRows * chunks_ * kSide; i += kThreads) {
      const auto [row, channel] = cell_at(i, chunks_ * kSide);
      const bool exists = row < run_.rows && channel < size;
      tiles_.queries[row][channel] =
          narrow(exists ? row_of(paged_.queries, run_.first_row + row)[head_ * size + channel] : 0);
    }
  }

  /// Tokens past the end are zero, whatever their slots hold.
  __device__ void load_tile(int first, bool with_values) {
    constexpr int kAtOnce = 8;
    const int pieces = chunks_ * kSide / kAtOnce;
    for (int i = static_cast<int>(threadIdx.x); i < kTileKeys * pieces; i += kThreads) {
      const auto [key, piece] = cell_at(i, pieces);
      const auto* cached =
          first + key < tokens_ ? reinterpret_cast<const uint4*>(key_of(paged_, run_, head_, first + key)) : nullptr;
      reinterpret_cast<uint4*>(tiles_.keys[key])[piece] = cached != nullptr ? cached[piece] : uint4{};
      if (!with_values) continue;
      reinterpret_cast<uint4*>(tiles_.values[key])[piece] = cached != nullptr ? cached[pieces + piece] : uint4{};
    }
  }

  __device__ void score_tile(int first, bool with_values) {
    __syncthreads();
    load_tile(first, with_values);
    __syncthreads();
    for (int key = 0; key < kTileKeys; key += kSide) {
      SumFragment scores;
      wmma::fill_fragment(scores, 0.0F);
      for (int chunk = 0; chunk < chunks_; ++chunk) {
        LeftFragment queries;
        TransposedFragment keys;
        wmma::load_matrix_sync(queries, as_bfloat16(&tiles_.queries[warp_row_][chunk * kSide]), kTileStride);
        wmma::load_matrix_sync(keys, as_bfloat16(&tiles_.keys[key][chunk * kSide]), kTileStride);
        wmma::mma_sync(scores, queries, keys, scores);
      }
      wmma::store_matrix_sync(&tiles_.scores[warp_row_][key], scores, kTileKeys, wmma::mem_row_major);
    }
    __syncwarp();
  }

  /// Gives this lane's share of the total, which is of the weights as they are rounded.
  __device__ float weigh(int first, float peak) {
    const float scale = 1 / sqrtf(static_cast<float>(paged_.cache.head_size));
    float total = 0;
    for (int key = lane() % 2; key < kTileKeys; key += 2) {
      const float weight = first + key < visible_ ? expf((tiles_.scores[row_][key] - peak) * scale) : 0;
      tiles_.weights[row_][key] = narrow(weight);
      total += widen(narrow(weight));
    }
    __syncwarp();
    return total;
  }

  __device__ void add_values(SumFragment (&sums)[kMostChunks]) const {
    for (int key = 0; key < kTileKeys; key += kSide) {
      LeftFragment weights;
      wmma::load_matrix_sync(weights, as_bfloat16(&tiles_.weights[warp_row_][key]), kTileKeys);
#pragma unroll
      for (int chunk = 0; chunk < kMostChunks; ++chunk) {
        if (chunk >= chunks_) continue;
        RightFragment values;
        wmma::load_matrix_sync(values, as_bfloat16(&tiles_.values[key][chunk * kSide]), kTileStride);
        wmma::mma_sync(sums[chunk], weights, values, sums[chunk]);
      }
    }
  }

  __device__ void write(const SumFragment (&sums)[kMostChunks], float total) {
    const int size = paged_.cache.head_size;
#pragma unroll
    for (int chunk = 0; chunk < kMostChunks; ++chunk) {
      if (chunk >= chunks_) continue;
      __syncwarp();
      wmma::store_matrix_sync(tiles_.scores[warp_row_], sums[chunk], kTileKeys, wmma::mem_row_major);
      __syncwarp();
      for (int i = lane() % 2; i < min(kSide, size - chunk * kSide) && row_ < run_.rows; i += 2) {
        row_of(paged_.out, run_.first_row + row_)[head_ * size + chunk * kSide + i] = tiles_.scores[row_][i] / total;
      }
    }
  }

  const PagedQueries& paged_;
  Tiles& tiles_;
  QueryRun run_;
  int head_;
  int chunks_;
  int warp_row_;
  int row_;
  int visible_;  ///< To this thread's row.
  int tokens_;   ///< To any row.
};

__global__ void attend_tiles(AttendTiles job) {
  __shared__ Tiles tiles;
  TileWork(job.paged, tiles).run();
}

}  // namespace

cudaError_t start(const AttendTiles& job, cudaStream_t stream) {
  return launch(attend_tiles, job, stream, job.paged.run_count, heads_of(job.paged));
}

}  // namespace foveal::cuda
