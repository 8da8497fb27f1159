#pragma once

#include <span>

#include "base/tensor.h"

namespace foveal {

inline constexpr int kMaxHeadSize = 256;

/// Every backend takes blocks of any multiple of this many tokens.
inline constexpr int kBlockUnit = 16;

/// A tower's cache is written in runs of rows that start at multiples of this.
inline constexpr int kTowerRowUnit = 256;

struct KvShape {
  int layers = 0;
  int heads = 0;
  int head_size = 0;
  int slots = 0;  ///< A token takes one, in every layer.
};

/// Keys and values in a backend's own format. A slot takes memory only once it is written.
struct KvCache {
  explicit KvCache(const KvShape& cache_shape) : shape(cache_shape) {}
  virtual ~KvCache() = default;

  KvShape shape;
};

/// The output of the query, key and value projections, and what turns it into attention's input.
struct Projections {
  Tensor queries;
  Tensor keys;
  Tensor values;
  std::span<const int> slots;  ///< Where each row's key and value go.
  /// For each row, the cosines of its angles and then their sines. Null for no RoPE. If it is narrower than a head,
  /// only so many of the head's first channels turn.
  Tensor rotation;
  Tensor query_gain;  ///< With `key_gain`, null if heads are not normalised.
  Tensor key_gain;
  float epsilon = 0;
};

/// One sequence's rows in a batch. Token t is in slot `blocks[t / block_size] * block_size + t % block_size`.
struct SequenceRows {
  int first_row = 0;
  int rows = 0;
  int length = 0;  ///< Its tokens in the cache. Under a causal mask, the rows are the last of them.
  std::span<const int> blocks;
};

struct Paging {
  std::span<const SequenceRows> sequences;
  int block_size = kBlockUnit;
  bool causal = true;

  int slot(const SequenceRows& sequence, int token) const {
    return sequence.blocks[token / block_size] * block_size + token % block_size;
  }

  /// How many tokens a sequence's `row` attends to.
  int visible(const SequenceRows& sequence, int row) const {
    return causal ? sequence.length - sequence.rows + row + 1 : sequence.length;
  }
};

}  // namespace foveal
