#include "base/host_tensor.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>

#include "base/error.h"
#include "base/strided_copy.h"

namespace foveal {
namespace {

float from_bfloat16(std::uint32_t bits) { return std::bit_cast<float>(bits << 16); }

/// As a float16, the same bits mean 2^8 times less. There is no infinity, and all ones is NaN.
float from_float8(std::uint32_t bits) {
  // A table, since converting a subnormal value is slow.
  static const std::array<float, 256> values = [] {
    std::array<float, 256> all{};
    for (std::uint32_t code = 0; code < all.size(); ++code) {
      all[code] = (code & 0x7FU) == 0x7FU ? NAN : from_float16((code & 0x80U) << 8 | (code & 0x7FU) << 7) * 0x1p8F;
    }
    return all;
  }();
  return values[bits];
}

template <class Bits, float (*Convert)(std::uint32_t)>
void widen(const std::byte* source, int count, float* out) {
  for (int i = 0; i < count; ++i) {
    Bits bits = 0;
    std::memcpy(&bits, source + i * sizeof bits, sizeof bits);
    out[i] = Convert(bits);
  }
}

void read_values(const HostTensor& tensor, int row, int first, int count, float* out) {
  invariant(row >= 0 && row < tensor.rows && first + count <= tensor.columns);
  const std::byte* source = tensor.bytes.get() + row * tensor.stride_bytes + first * size_of(tensor.type);
  switch (tensor.type) {
    case DType::kFloat8:
      return widen<std::uint8_t, from_float8>(source, count, out);
    case DType::kBFloat16:
      return widen<std::uint16_t, from_bfloat16>(source, count, out);
    case DType::kFloat16:
      return widen<std::uint16_t, from_float16>(source, count, out);
    case DType::kFloat32:
      std::memcpy(out, source, count * sizeof(float));
  }
}

}  // namespace

float from_float16(std::uint32_t bits) {
  const std::uint32_t sign = (bits & 0x8000U) << 16;
  const std::uint32_t shifted = (bits & 0x7FFFU) << 13;
  const bool finite = (bits & 0x7C00U) != 0x7C00U;
  // Multiplying moves the exponent's bias from 15 to 127, and is right for subnormal values too.
  const auto rebiased = std::bit_cast<std::uint32_t>(std::bit_cast<float>(shifted) * 0x1p112F);
  return std::bit_cast<float>(sign | (finite ? rebiased : shifted | 0x7F800000U));
}

HostTensor HostTensor::from_floats(std::vector<float> values, int rows) {
  invariant(rows > 0 && values.size() % rows == 0);
  const int columns = static_cast<int>(values.size() / rows);
  const auto owner = std::make_shared<const std::vector<float>>(std::move(values));
  return {DType::kFloat32, rows, columns, 4LL * columns, {owner, reinterpret_cast<const std::byte*>(owner->data())}};
}

HostTensor HostTensor::transposed() const {
  if (compute_row) return from_floats(to_floats(), rows).transposed();
  const int value_bytes = size_of(type);
  const std::int64_t stride = std::int64_t{rows} * value_bytes;
  const std::shared_ptr<std::byte[]> copy = std::make_unique_for_overwrite<std::byte[]>(columns * stride);
  copy_strided(bytes.get(), copy.get(), {{rows, stride_bytes, value_bytes}, {columns, value_bytes, stride}},
               value_bytes);
  return {.type = type,
          .rows = columns,
          .columns = rows,
          .stride_bytes = stride,
          .bytes = {copy, copy.get()},
          .scales = scales ? std::make_shared<const HostTensor>(scales->transposed()) : nullptr,
          .first_row = first_column,
          .first_column = first_row};
}

void HostTensor::read_row(int row, float* out) const {
  if (compute_row) return compute_row(row, out);
  read_values(*this, row, 0, columns, out);
  if (!scales) return;
  for (int column = 0; column < columns;) {
    const int block = (first_column + column) / kScaleBlock;
    float scale = 0;
    read_values(*scales, (first_row + row) / kScaleBlock, block, 1, &scale);
    for (const int end = std::min(columns, (block + 1) * kScaleBlock - first_column); column < end; ++column) {
      out[column] *= scale;
    }
  }
}

std::vector<float> HostTensor::to_floats() const {
  std::vector<float> values(static_cast<std::size_t>(rows) * columns);
  for (int row = 0; row < rows; ++row) read_row(row, &values[static_cast<std::size_t>(row) * columns]);
  return values;
}

}  // namespace foveal
