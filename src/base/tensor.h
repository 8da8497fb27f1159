#pragma once

#include <cstddef>

#include "base/error.h"

namespace foveal {

/// A view of float32 rows in a backend's memory. Only that backend may follow `data`.
struct Tensor {
  float* data = nullptr;
  int rows = 0;
  int columns = 0;
  std::ptrdiff_t stride = 0;

  static Tensor dense(float* data, int rows, int columns) { return {data, rows, columns, columns}; }

  explicit operator bool() const { return data != nullptr; }
  float* row(int index) const { return data + index * stride; }
  std::size_t size() const { return static_cast<std::size_t>(rows) * columns; }

  Tensor slice_rows(int first, int count) const {
    invariant(first >= 0 && count >= 0 && first + count <= rows);
    return {row(first), count, columns, stride};
  }

  Tensor slice_columns(int first, int count) const {
    invariant(first >= 0 && count >= 0 && first + count <= columns);
    return {data + first, rows, count, stride};
  }

  /// Lays every `count` rows end to end as one.
  Tensor join_rows(int count) const {
    invariant(stride == columns && rows % count == 0);
    return dense(data, rows / count, columns * count);
  }
};

}  // namespace foveal
