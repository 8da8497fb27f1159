#pragma once

#include <optional>
#include <vector>

#include "checkpoint/adapters/stored_tensor.h"

namespace foveal {

/// `scale * left * right` is added to a matrix.
struct LowRankUpdate {
  LazyTensor left;   ///< A row for each of the matrix's rows, and a column for each rank.
  LazyTensor right;  ///< A row for each rank. It loads as float32, with no gaps.
  float scale = 1;
  /// DoRA then scales each row to this length, or each column of an embedding.
  std::optional<LazyTensor> magnitudes;
  bool has_column_magnitudes = false;
};

/// Rows that take the place of some of a matrix's.
struct TokenRows {
  std::vector<int> tokens;
  LazyTensor rows;
};

/// A tensor with all that an adapter does to it.
struct MergedTensor {
  /// Each row is merged as it is read, and has the same bits in any slice.
  LazyTensor read(const Slice& slice) const;

  StoredTensor stored;
  std::optional<LowRankUpdate> update;
  std::optional<TokenRows> token_rows;
};

}  // namespace foveal
