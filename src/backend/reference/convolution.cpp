#include <algorithm>
#include <cmath>

#include "backend/reference/reference_backend.h"

namespace foveal {

void ReferenceBackend::convolve(Tensor x, const Matrix& weights, int dilation, Tensor out) {
  std::vector<float> windows;
  for (int row = 0; row < out.rows; ++row) {
    for (int tap = 0; tap < weights.inputs / x.columns; ++tap) {
      std::copy_n(x.row(row + tap * dilation), x.columns, std::back_inserter(windows));
    }
  }
  matmul(Tensor::dense(windows.data(), out.rows, weights.inputs), weights, Activation::kNone, out);
}

void ReferenceBackend::convolve_depthwise(Tensor x, Tensor taps, Tensor bias, Tensor out) {
  for (int row = 0; row < out.rows; ++row) {
    for (int i = 0; i < out.columns; ++i) {
      out.row(row)[i] = bias.data[i];
      for (int tap = 0; tap < taps.rows; ++tap) out.row(row)[i] += x.row(row + tap)[i] * taps.row(tap)[i];
    }
  }
}

void ReferenceBackend::snake(Tensor x, Tensor frequencies, Tensor amplitudes, Tensor out) {
  for (int row = 0; row < out.rows; ++row) {
    for (int i = 0; i < out.columns; ++i) {
      const float sine = std::sin(x.row(row)[i] * frequencies.data[i]);
      out.row(row)[i] = x.row(row)[i] + amplitudes.data[i] * sine * sine;
    }
  }
}

}  // namespace foveal
