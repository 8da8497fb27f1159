#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

namespace foveal {

enum class DType { kBFloat16, kFloat16, kFloat32 };

constexpr int size_of(DType type) { return type == DType::kFloat32 ? 4 : 2; }

/// Rows of a checkpoint's tensor, as stored. It shares ownership of its bytes, which need not be aligned.
struct HostTensor {
  DType type = DType::kFloat32;
  int rows = 0;
  int columns = 0;
  std::int64_t stride_bytes = 0;
  std::shared_ptr<const std::byte> bytes;

  static HostTensor from_floats(std::vector<float> values, int rows);

  void read_row(int row, float* out) const;
  std::vector<float> to_floats() const;
};

}  // namespace foveal
