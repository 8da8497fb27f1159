#pragma once

#include <cmath>
#include <numeric>

namespace foveal::reference {

inline float dot(const float* a, const float* b, int size) { return std::transform_reduce(a, a + size, b, 0.0F); }

inline void rms_norm(const float* x, const float* gain, float epsilon, int size, float* out) {
  const float scale = 1 / std::sqrt(dot(x, x, size) / size + epsilon);
  for (int i = 0; i < size; ++i) out[i] = x[i] * scale * gain[i];
}

}  // namespace foveal::reference
