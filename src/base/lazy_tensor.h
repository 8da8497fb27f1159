#pragma once

#include <functional>
#include <optional>

#include "base/host_tensor.h"

namespace foveal {

/// A checkpoint's matrix that has not been read yet. Weights that were packed before never need to be.
struct LazyTensor {
  LazyTensor(int row_count, int column_count, std::function<HostTensor()> loader, int place_in_order = 0)
      : rows(row_count), columns(column_count), order(place_in_order), load(std::move(loader)) {}
  // NOLINTNEXTLINE(google-explicit-constructor): one that has been read serves as well.
  LazyTensor(const HostTensor& tensor) : LazyTensor(tensor.rows, tensor.columns, [tensor] { return tensor; }) {}

  LazyTensor transposed() const {
    return {columns, rows, [stored = load] { return stored().transposed(); }, order};
  }

  /// With each row multiplied by its factor.
  LazyTensor scaled(std::vector<float> factors) const {
    const auto load_scaled = [stored = load, factors = std::move(factors)] {
      const HostTensor plain = stored();
      const auto compute_row = [plain, factors](int row, float* out) {
        plain.read_row(row, out);
        for (int column = 0; column < plain.columns; ++column) out[column] *= factors[row];
      };
      return HostTensor{.rows = plain.rows, .columns = plain.columns, .compute_row = compute_row};
    };
    return {rows, columns, load_scaled, order};
  }

  std::vector<float> to_floats() const { return load().to_floats(); }

  int rows;
  int columns;
  /// Tensors that share a compressed chunk keep it open until all are gone. In this order, few are open at once.
  int order;
  std::function<HostTensor()> load;
  std::optional<GroupLayout> grouping;  ///< If another tool has quantised it.
};

}  // namespace foveal
