#pragma once

#include <cstdint>

#include "backend/attention.h"
#include "backend/cuda/layout.h"
#include "backend/matrix.h"
#include "base/units.h"
#include "foveal/options.h"

// What the backend will need, for a program that has not loaded it.

namespace foveal::cuda {

constexpr Format format_of(Precision precision, WeightRole role) {
  if (precision == Precision::kFull || is_in_encoder(role) || needs_16_bits(role)) {
    return Format::kBFloat16;
  }
  return precision == Precision::kInt4 && role == WeightRole::kDecoder ? Format::kInt4 : Format::kInt8;
}

constexpr double bytes_per_weight(Format format) {
  return bits_of(format) / 8.0 + (format == Format::kBFloat16 ? 0 : 2.0 / kGroup);
}

constexpr std::int64_t kv_bytes(const KvShape& shape) {
  return std::int64_t{2} * 2 * shape.layers * shape.heads * round_up(shape.head_size, kHeadUnit) * shape.slots;
}

}  // namespace foveal::cuda
