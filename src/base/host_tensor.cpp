#include "base/host_tensor.h"

#include <bit>
#include <cstring>

#include "base/error.h"

namespace foveal {
namespace {

float from_bfloat16(std::uint32_t bits) { return std::bit_cast<float>(bits << 16); }

float from_float16(std::uint32_t bits) {
  const std::uint32_t sign = (bits & 0x8000U) << 16;
  const std::uint32_t shifted = (bits & 0x7FFFU) << 13;
  const bool finite = (bits & 0x7C00U) != 0x7C00U;
  // Multiplying moves the exponent's bias from 15 to 127, and is right for subnormal values too.
  const auto rebiased = std::bit_cast<std::uint32_t>(std::bit_cast<float>(shifted) * 0x1p112F);
  return std::bit_cast<float>(sign | (finite ? rebiased : shifted | 0x7F800000U));
}

template <float (*Convert)(std::uint32_t)>
void widen(const std::byte* source, int count, float* out) {
  for (int i = 0; i < count; ++i) {
    std::uint16_t bits = 0;
    std::memcpy(&bits, source + i * sizeof bits, sizeof bits);
    out[i] = Convert(bits);
  }
}

}  // namespace

HostTensor HostTensor::from_floats(std::vector<float> values, int rows) {
  invariant(rows > 0 && values.size() % rows == 0);
  const int columns = static_cast<int>(values.size() / rows);
  const auto owner = std::make_shared<const std::vector<float>>(std::move(values));
  return {DType::kFloat32, rows, columns, 4LL * columns, {owner, reinterpret_cast<const std::byte*>(owner->data())}};
}

void HostTensor::read_row(int row, float* out) const {
  invariant(row >= 0 && row < rows);
  const std::byte* source = bytes.get() + row * stride_bytes;
  switch (type) {
    case DType::kBFloat16:
      return widen<from_bfloat16>(source, columns, out);
    case DType::kFloat16:
      return widen<from_float16>(source, columns, out);
    case DType::kFloat32:
      std::memcpy(out, source, columns * sizeof(float));
  }
}

std::vector<float> HostTensor::to_floats() const {
  std::vector<float> values(static_cast<std::size_t>(rows) * columns);
  for (int row = 0; row < rows; ++row) read_row(row, &values[static_cast<std::size_t>(row) * columns]);
  return values;
}

}  // namespace foveal
