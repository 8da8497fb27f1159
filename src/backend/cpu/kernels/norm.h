#pragma once

#include "backend/cpu/kernels.h"
#include "backend/cpu/kernels/simd.h"

namespace foveal::cpu {
namespace {

template <class Isa>
float sum_of_squares(const float* values, int size) {
  using Floats = typename Isa::Floats;
  Floats squares{};
  for (int i = 0; i < size; i += kLanes<Floats>) {
    const auto x = load_first<Floats>(values + i, size - i);
    squares = Isa::fma(x, x, squares);
  }
  return sum_of_lanes(squares);
}

template <class Isa>
FOVEAL_INLINE float inverse_rms(const float* values, int size, float epsilon) {
  return 1 / __builtin_sqrtf(sum_of_squares<Isa>(values, size) / size + epsilon);
}

FOVEAL_INLINE void add_addend(const NormRow& row) {
  if (row.addend == nullptr) return;
  for (int i = 0; i < row.size; ++i) row.x[i] += row.addend[i];
}

template <class Isa>
void add_rms_norm(const NormRow& row) {
  add_addend(row);
  const float scale = inverse_rms<Isa>(row.x, row.size, row.epsilon);
  for (int i = 0; i < row.size; ++i) row.out[i] = row.x[i] * scale * row.gain[i];
}

template <class Isa>
void add_layer_norm(const NormRow& row) {
  using Floats = typename Isa::Floats;
  add_addend(row);
  Floats sums{};
  for (int i = 0; i < row.size; i += kLanes<Floats>) sums += load_first<Floats>(row.x + i, row.size - i);
  const float mean = sum_of_lanes(sums) / row.size;
  for (int i = 0; i < row.size; ++i) row.out[i] = row.x[i] - mean;
  const float scale = inverse_rms<Isa>(row.out, row.size, row.epsilon);
  for (int i = 0; i < row.size; ++i) row.out[i] = row.out[i] * scale * row.gain[i] + row.bias[i];
}

template <class Isa>
void norm_rope(const float* head, const HeadTransform& transform, float* __restrict out) {
  const int size = transform.head_size;
  if (transform.gain != nullptr) {
    const float scale = inverse_rms<Isa>(head, size, transform.epsilon);
    for (int i = 0; i < size; ++i) out[i] = head[i] * scale * transform.gain[i];
  } else {
    for (int i = 0; i < size; ++i) out[i] = head[i];
  }
  if (transform.rotation == nullptr) return;
  const int half = transform.turning / 2;
  const float* cosines = transform.rotation;
  const float* sines = cosines + half;
  for (int i = 0; i < half; ++i) {
    const float first = out[i];
    const float second = out[half + i];
    out[i] = first * cosines[i] - second * sines[i];
    out[half + i] = second * cosines[i] + first * sines[i];
  }
}

template <class Isa>
void add_energies(const float* row, int size, float* energies) {
  const float total = sum_of_squares<Isa>(row, size);
  if (total < 1e-30F) return;
  const float scale = 1 / total;
  for (int i = 0; i < size; ++i) energies[i] += row[i] * row[i] * scale;
}

}  // namespace
}  // namespace foveal::cpu
