#include <cmath>
#include <numbers>

#include "backend/reference/reference_backend.h"
#include "backend/reference/vectors.h"

namespace foveal {
namespace {

struct PlainMatrix final : Matrix {
  explicit PlainMatrix(const MatrixSource& weights) : Matrix(weights), source(weights) {}

  /// One output's value for every row of x.
  std::vector<float> product(Tensor x, int output) const {
    std::vector<float> weights(inputs);
    source.read_row(output, weights.data());
    std::vector<float> column(x.rows, source.bias.empty() ? 0 : source.bias[output]);
    for (int row = 0; row < x.rows; ++row) column[row] += reference::dot(x.row(row), weights.data(), inputs);
    return column;
  }

  MatrixSource source;
};

float activate(Activation activation, float x) {
  switch (activation) {
    case Activation::kGeluTanh:
      return x / 2 * (1 + std::tanh(std::sqrt(2 / std::numbers::pi_v<float>) * (x + 0.044715F * x * x * x)));
    case Activation::kGeluErf:
      return x / 2 * (1 + std::erf(x / std::numbers::sqrt2_v<float>));
    case Activation::kNone:
      break;
  }
  return x;
}

}  // namespace

std::unique_ptr<Matrix> ReferenceBackend::pack(const MatrixSource& source) {
  return std::make_unique<PlainMatrix>(source);
}

void ReferenceBackend::matmul(Tensor x, const Matrix& weights, Activation activation, Tensor out) {
  for_rows(weights.outputs, [&](int output) {
    const std::vector<float> column = static_cast<const PlainMatrix&>(weights).product(x, output);
    for (int row = 0; row < x.rows; ++row) out.row(row)[output] = activate(activation, column[row]);
  });
}

void ReferenceBackend::gated_matmul(Tensor x, const Matrix& gate_and_up, Tensor out) {
  const auto& matrix = static_cast<const PlainMatrix&>(gate_and_up);
  for_rows(matrix.outputs, [&](int output) {
    const std::vector<float> gate = matrix.product(x, output);
    const std::vector<float> up = matrix.product(x, matrix.outputs + output);
    for (int row = 0; row < x.rows; ++row) out.row(row)[output] = gate[row] / (1 + std::exp(-gate[row])) * up[row];
  });
}

}  // namespace foveal
