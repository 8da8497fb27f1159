#include "backend/reference/reference_backend.h"
#include "backend/reference/vectors.h"

namespace foveal {

void ReferenceBackend::add_rms_norm(Tensor x, Tensor addend, const NormWeights& norm, Tensor out) {
  if (addend) add(addend, x);
  for (int row = 0; row < x.rows; ++row) {
    reference::rms_norm(x.row(row), norm.gain.data, norm.epsilon, x.columns, out.row(row));
  }
}

void ReferenceBackend::add_layer_norm(Tensor x, Tensor addend, const NormWeights& norm, Tensor out) {
  if (addend) add(addend, x);
  for (int row = 0; row < x.rows; ++row) {
    const float* in = x.row(row);
    float* result = out.row(row);
    const float mean = std::reduce(in, in + x.columns) / x.columns;
    for (int i = 0; i < x.columns; ++i) result[i] = in[i] - mean;
    reference::rms_norm(result, norm.gain.data, norm.epsilon, x.columns, result);
    for (int i = 0; i < x.columns; ++i) result[i] += norm.bias.data[i];
  }
}

}  // namespace foveal
