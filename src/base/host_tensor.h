#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "base/grouped_weights.h"

namespace foveal {

/// `kFloat8` is e4m3.
enum class DType { kFloat8, kBFloat16, kFloat16, kFloat32 };

constexpr int size_of(DType type) {
  if (type == DType::kFloat8) return 1;
  return type == DType::kFloat32 ? 4 : 2;
}

/// In FP8, a square of values with this side shares a scale.
inline constexpr int kScaleBlock = 128;

float from_float16(std::uint32_t bits);

/// A view of a checkpoint's matrix, as stored. It shares ownership of its bytes, which need not be aligned.
struct HostTensor {
  DType type = DType::kFloat32;
  int rows = 0;
  int columns = 0;
  std::int64_t stride_bytes = 0;
  std::shared_ptr<const std::byte> bytes;

  /// In FP8, what each block of the whole matrix is multiplied by, and where in that matrix this view starts.
  std::shared_ptr<const HostTensor> scales;
  int first_row = 0;
  int first_column = 0;

  /// Gives the rows of a tensor that `bytes` does not hold as plain numbers. Several threads may call these two at
  /// once.
  std::function<void(int row, float* out)> compute_row;
  /// Gives the codes and steps of a tensor that has a `LazyTensor::grouping`.
  std::function<void(int row, GroupedRow& out)> read_groups;

  static HostTensor from_floats(std::vector<float> values, int rows);

  /// A copy.
  HostTensor transposed() const;

  void read_row(int row, float* out) const;
  std::vector<float> to_floats() const;
};

}  // namespace foveal
