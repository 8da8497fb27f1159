#include "checkpoint/adapters/merge.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/error.h"

namespace foveal {
namespace {

/// Adds `weights[k] * rows[k]` for each k in order. Four at a time, since it is loads and stores that take the time.
void add_weighted_rows(const float* weights, int count, const float* rows, std::size_t stride, int columns,
                       float* __restrict out) {
  int k = 0;
  for (; k + 4 <= count; k += 4) {
    const float* row = rows + k * stride;
    const float* weight = weights + k;
    for (int i = 0; i < columns; ++i) {
      out[i] += (weight[0] * row[i] + weight[1] * row[stride + i]) +
                (weight[2] * row[2 * stride + i] + weight[3] * row[3 * stride + i]);
    }
  }
  for (; k < count; ++k) {
    for (int i = 0; i < columns; ++i) out[i] += weights[k] * rows[k * stride + i];
  }
}

float length_of(const std::vector<float>& row) {
  // Separate sums let the compiler use vectors without changing the order of any.
  constexpr std::size_t kLanes = 16;
  float sums[kLanes] = {};
  std::size_t i = 0;
  for (; i + kLanes <= row.size(); i += kLanes) {
    for (std::size_t lane = 0; lane < kLanes; ++lane) sums[lane] += row[i + lane] * row[i + lane];
  }
  float sum = 0;
  for (; i < row.size(); ++i) sum += row[i] * row[i];
  for (const float part : sums) sum += part;
  return std::sqrt(sum);
}

/// The rows of a slice of a matrix, with an update added.
class UpdatedRows {
 public:
  /// `stored` holds the part `read` of the matrix, which includes all that DoRA needs for the slice's lengths.
  UpdatedRows(HostTensor stored, const Slice& read, const LowRankUpdate& update, const Slice& slice)
      : stored_(std::move(stored)),
        read_(read),
        slice_(slice),
        left_(update.left.load()),
        right_(update.right.load()),
        scale_(update.scale) {
    invariant(right_.type == DType::kFloat32);
    if (!update.magnitudes) return;
    (update.has_column_magnitudes ? column_factors_ : row_magnitudes_) = update.magnitudes->to_floats();
    if (update.has_column_magnitudes) divide_by_column_lengths();
  }

  void operator()(int row, float* out) const {
    row += slice_.first_row;
    if (row_magnitudes_.empty()) {
      write_sum(row, out);
      if (column_factors_.empty()) return;
      for (int i = 0; i < slice_.columns; ++i) out[i] *= column_factors_[slice_.first_column + i];
      return;
    }
    thread_local std::vector<float> whole;
    whole.resize(read_.columns);
    write_sum(row, whole.data());
    const float length = length_of(whole);
    const float factor = length == 0 ? 0 : row_magnitudes_[row] / length;
    for (int i = 0; i < slice_.columns; ++i) out[i] = factor * whole[slice_.first_column + i];
  }

 private:
  void write_sum(int row, float* out) const {
    thread_local std::vector<float> weights;
    weights.resize(left_.columns);
    left_.read_row(row, weights.data());
    for (float& weight : weights) weight *= scale_;
    stored_.read_row(row - read_.first_row, out);
    const float* right = reinterpret_cast<const float*>(right_.bytes.get()) + read_.first_column;
    add_weighted_rows(weights.data(), left_.columns, right, right_.columns, read_.columns, out);
  }

  void divide_by_column_lengths() {
    std::vector<float> row(read_.columns);
    std::vector<double> squares(read_.columns);
    for (int index = 0; index < read_.rows; ++index) {
      write_sum(index, row.data());
      for (int i = 0; i < read_.columns; ++i) squares[i] += row[i] * row[i];
    }
    for (int i = 0; i < read_.columns; ++i) {
      if (squares[i] > 0) column_factors_[read_.first_column + i] /= static_cast<float>(std::sqrt(squares[i]));
    }
  }

  HostTensor stored_;
  Slice read_;
  Slice slice_;
  HostTensor left_;
  HostTensor right_;
  float scale_;
  std::vector<float> row_magnitudes_;
  std::vector<float> column_factors_;
};

/// It keeps the stored tensor's `bytes`, so that a backend can still tell the system how those will be read.
HostTensor with_computed_rows(HostTensor stored, const Slice& slice, std::function<void(int, float*)> compute_row) {
  stored.rows = slice.rows;
  stored.columns = slice.columns;
  stored.compute_row = std::move(compute_row);
  stored.read_groups = nullptr;
  return stored;
}

LazyTensor read_updated(const StoredTensor& tensor, const LowRankUpdate& update, const Slice& slice) {
  Slice read = slice;
  if (const Slice whole = Slice::whole(tensor.shape); update.has_column_magnitudes) {
    read = {0, whole.rows, slice.first_column, slice.columns};
  } else if (update.magnitudes) {
    read = {slice.first_row, slice.rows, 0, whole.columns};
  }
  const LazyTensor stored = tensor.read(read);
  const auto load = [=] {
    const HostTensor loaded = stored.load();
    const auto rows = std::make_shared<const UpdatedRows>(loaded, read, update, slice);
    return with_computed_rows(loaded, slice, [rows](int row, float* out) { (*rows)(row, out); });
  };
  return {slice.rows, slice.columns, load, stored.order};
}

LazyTensor with_token_rows(const LazyTensor& tensor, const TokenRows& replaced, const Slice& slice) {
  const auto load = [=] {
    const HostTensor others = tensor.load();
    const auto rows = std::make_shared<std::map<int, std::vector<float>>>();
    const HostTensor stored = replaced.rows.load();
    for (int index = 0; index < stored.rows; ++index) {
      std::vector<float>& row = (*rows)[replaced.tokens[index] - slice.first_row];
      row.resize(stored.columns);
      stored.read_row(index, row.data());
    }
    return with_computed_rows(others, slice, [=](int row, float* out) {
      const auto found = rows->find(row);
      if (found == rows->end()) return others.read_row(row, out);
      std::copy_n(&found->second[slice.first_column], slice.columns, out);
    });
  };
  return {slice.rows, slice.columns, load, tensor.order};
}

}  // namespace

LazyTensor MergedTensor::read(const Slice& slice) const {
  const LazyTensor updated = update ? read_updated(stored, *update, slice) : stored.read(slice);
  return token_rows ? with_token_rows(updated, *token_rows, slice) : updated;
}

}  // namespace foveal
