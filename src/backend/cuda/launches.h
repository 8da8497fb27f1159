#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>
#include <variant>

#include "backend/cuda/layout.h"

// The arguments of each kernel. Every pointer is to the device's memory, and a `uint16_t` is a bfloat16.

namespace foveal::cuda {

struct View {
  float* data = nullptr;
  int rows = 0;
  int columns = 0;
  std::ptrdiff_t stride = 0;
  bool operator==(const View&) const = default;
};

// kernels/rows.cu

/// Columns that `from` lacks count as zero.
struct CopyRows {
  View from;
  View to;
  const int* chosen = nullptr;  ///< For each row of `to`, its row in `from`. Null for the same.
  bool adds = false;
  bool operator==(const CopyRows&) const = default;
};

struct Embed {
  const std::uint16_t* table;
  const int* ids;
  View out;
  bool operator==(const Embed&) const = default;
};

struct Unfold {
  struct Axis {
    int points, window, stride, padding, places;
    bool operator==(const Axis&) const = default;
  };
  View plane;
  Axis down;
  Axis across;
  View out;
  bool operator==(const Unfold&) const = default;
};

/// RMSNorm, or with a bias LayerNorm.
struct AddNorm {
  View x;
  View addend;
  const float* gain;
  const float* bias;
  float epsilon;
  View out;
  bool operator==(const AddNorm&) const = default;
};

// kernels/products.cu

/// The matrices of all experts lie end to end. A gated one has its gate's rows, then as many of its up.
struct PackedWeights {
  Format format;
  const std::byte* values;
  const std::uint16_t* steps;  ///< Of each group. Null for bfloat16, as is the next.
  const float* column_scales;  ///< Of each expert.
  const float* bias;           ///< May be null.
  int inputs;                  ///< With the padding.
  int outputs;
  bool gated;
  bool operator==(const PackedWeights&) const = default;
};

enum class Epilogue { kNone, kGeluTanh, kGeluErf, kSilu };

/// For each group, its expert, its number of pairs, and then those. A pair is `token * chosen + choice`.
struct PairGroups {
  static constexpr int kHeading = 2;
  int* data = nullptr;
  int count = 0;
  int stride = 0;
  bool operator==(const PairGroups&) const = default;
};

/// Reads each weight once for several rows. The rows of `x` are padded, and aligned to 16 bytes.
struct Matvec {
  static constexpr int kMostRows = 8;
  View x;
  PackedWeights weights;
  Epilogue epilogue = Epilogue::kNone;
  View out;
  PairGroups groups;      ///< If there are any, `out` has a row for each pair.
  int pairs_per_row = 1;  ///< Of `x`.
  bool operator==(const Matvec&) const = default;
};

/// Rows and columns that `x` lacks count as zero.
struct RoundRows {
  View x;
  const int* chosen;  ///< For each row of `out`, its row in `x`, or -1. Null for the same.
  std::uint16_t* out;
  int rows;
  int padded_columns;
  bool operator==(const RoundRows&) const = default;
};

struct UnpackWeights {
  PackedWeights weights;
  int first_row;
  int rows;
  std::uint16_t* out;
  bool operator==(const UnpackWeights&) const = default;
};

/// The bias, the activation or the gating of what the tensor cores have multiplied.
struct FinishProduct {
  View sums;
  PackedWeights weights;
  Epilogue epilogue;
  View out;
  bool operator==(const FinishProduct&) const = default;
};

// kernels/tile_products.cu

/// Runs of rows, each of which is multiplied with one expert.
struct RowTiles {
  static constexpr int kRows = 32;
  int count = 0;
  int* experts = nullptr;  ///< Of each tile, or -1 if it is empty. Null for a matrix without experts.
  bool operator==(const RowTiles&) const = default;
};

/// For whole-number weights. `x` has whole tiles of padded rows, and `sums` may end sooner.
struct TileProduct {
  const std::uint16_t* x;
  PackedWeights weights;
  RowTiles tiles;
  View sums;
  bool operator==(const TileProduct&) const = default;
};

/// For cuBLAS to do the same with bfloat16 weights: the addresses of each tile's weights, then inputs, then sums.
struct ListOperands {
  TileProduct of;
  const void** addresses;
  bool operator==(const ListOperands&) const = default;
};

// kernels/experts.cu

struct Route {
  View logits;
  bool rescale;
  View experts;
  View weights;
  bool operator==(const Route&) const = default;
};

/// With fewer pairs than experts there is a group for each pair, of which only an expert's first is not empty.
struct GroupPairs {
  View experts;
  bool by_pair;
  PairGroups groups;
  bool operator==(const GroupPairs&) const = default;
};

/// Lays each expert's pairs out in tiles of their own.
struct TilePairs {
  PairGroups groups;
  int chosen;
  RowTiles tiles;
  int* tokens;  ///< Of each row of the tiles, or -1.
  int* places;  ///< The row of each pair.
  bool operator==(const TilePairs&) const = default;
};

struct SumExperts {
  View pairs;
  View weights;
  View out;
  const int* places = nullptr;  ///< The row of each pair. Null if they are in order.
  bool operator==(const SumExperts&) const = default;
};

// kernels/attention.cu, kernels/tile_attention.cu

/// One layer, as [head][slot][key or value][padded head].
struct KvLayer {
  std::uint16_t* data;
  int heads;
  int slots;
  int head_size;
  int padded_head;
  bool operator==(const KvLayer&) const = default;
};

struct NormRopeCache {
  View queries, keys, values, rotation;
  const int* slots;
  const float* query_gain;
  const float* key_gain;
  float epsilon;
  KvLayer cache;
  View out;
  bool operator==(const NormRopeCache&) const = default;
};

/// Neighbouring rows of one sequence.
struct QueryRun {
  int first_row;
  int rows;
  int visible;  ///< The tokens that its first row attends to.
  int table;    ///< Where its blocks start among all the tables.
};

struct PagedQueries {
  View queries;
  KvLayer cache;
  const QueryRun* runs;
  int run_count;
  const int* tables;
  int block_size;
  bool causal;
  View out;
  bool operator==(const PagedQueries&) const = default;
};

/// For runs of one row. Each head's keys are split among warps, which leave (outputs, peak, total) in `shares`.
struct AttendSplits {
  PagedQueries paged;
  int splits;
  float* shares;
  bool operator==(const AttendSplits&) const = default;
};

struct MergeSplits {
  AttendSplits of;
  bool operator==(const MergeSplits&) const = default;
};

/// On the tensor cores.
struct AttendTiles {
  static constexpr int kMostRows = 64;
  static constexpr int kMostHead = 128;
  PagedQueries paged;
  bool operator==(const AttendTiles&) const = default;
};

using Launch = std::variant<CopyRows, Embed, Unfold, AddNorm, Matvec, RoundRows, UnpackWeights, FinishProduct,
                            TileProduct, ListOperands, Route, GroupPairs, TilePairs, SumExperts, NormRopeCache,
                            AttendSplits, MergeSplits, AttendTiles>;

cudaError_t start(const CopyRows& job, cudaStream_t stream);
cudaError_t start(const Embed& job, cudaStream_t stream);
cudaError_t start(const Unfold& job, cudaStream_t stream);
cudaError_t start(const AddNorm& job, cudaStream_t stream);
cudaError_t start(const Matvec& job, cudaStream_t stream);
cudaError_t start(const RoundRows& job, cudaStream_t stream);
cudaError_t start(const UnpackWeights& job, cudaStream_t stream);
cudaError_t start(const FinishProduct& job, cudaStream_t stream);
cudaError_t start(const TileProduct& job, cudaStream_t stream);
cudaError_t start(const ListOperands& job, cudaStream_t stream);
cudaError_t start(const Route& job, cudaStream_t stream);
cudaError_t start(const GroupPairs& job, cudaStream_t stream);
cudaError_t start(const TilePairs& job, cudaStream_t stream);
cudaError_t start(const SumExperts& job, cudaStream_t stream);
cudaError_t start(const NormRopeCache& job, cudaStream_t stream);
cudaError_t start(const AttendSplits& job, cudaStream_t stream);
cudaError_t start(const MergeSplits& job, cudaStream_t stream);
cudaError_t start(const AttendTiles& job, cudaStream_t stream);

}  // namespace foveal::cuda
