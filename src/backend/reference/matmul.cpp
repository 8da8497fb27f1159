#include <algorithm>
#include <cmath>
#include <numbers>

#include "backend/reference/reference_backend.h"
#include "backend/reference/vectors.h"

namespace foveal {
namespace {

struct PlainMatrix final : Matrix {
  explicit PlainMatrix(const MatrixSource& source) : Matrix(source), rows(source.experts), bias(source.bias) {}

  /// The product of one row of weights with every row of x.
  std::vector<float> product(Tensor x, int expert, int output) const {
    std::vector<float> weights(inputs);
    rows[expert].read_row(output, weights.data());
    std::vector<float> column(x.rows, bias.empty() ? 0 : bias[output]);
    for (int row = 0; row < x.rows; ++row) column[row] += reference::dot(x.row(row), weights.data(), inputs);
    return column;
  }

  /// silu(gate) * up
  std::vector<float> gated_product(Tensor x, int expert, int output) const {
    std::vector<float> column = product(x, expert, output);
    const std::vector<float> up = product(x, expert, outputs + output);
    for (int row = 0; row < x.rows; ++row) column[row] = column[row] / (1 + std::exp(-column[row])) * up[row];
    return column;
  }

  std::vector<LoadedRows> rows;  ///< Of each expert.
  std::vector<float> bias;
};

const PlainMatrix& plain(const Matrix& matrix) { return static_cast<const PlainMatrix&>(matrix); }

float activate(Activation activation, float x) {
  switch (activation) {
    case Activation::kGeluTanh:
      return x / 2 * (1 + std::tanh(std::sqrt(2 / std::numbers::pi_v<float>) * (x + 0.044715F * x * x * x)));
    case Activation::kGeluErf:
      return x / 2 * (1 + std::erf(x / std::numbers::sqrt2_v<float>));
    case Activation::kSilu:
      return x / (1 + std::exp(-x));
    case Activation::kNone:
      break;
  }
  return x;
}

}  // namespace

std::unique_ptr<Matrix> ReferenceBackend::reserve(const MatrixSource& source) {
  return std::make_unique<PlainMatrix>(source);
}

void ReferenceBackend::fill(Matrix& matrix, int expert, const MatrixSource& source) {
  static_cast<PlainMatrix&>(matrix).rows[expert] = source.load();
}

void ReferenceBackend::matmul(Tensor x, const Matrix& weights, Activation activation, Tensor out) {
  pool().for_each(weights.outputs, x.columns, [&](int output) {
    const std::vector<float> column = plain(weights).product(x, 0, output);
    for (int row = 0; row < x.rows; ++row) out.row(row)[output] = activate(activation, column[row]);
  });
}

void ReferenceBackend::gated_matmul(Tensor x, const Matrix& gate_and_up, Tensor out) {
  pool().for_each(gate_and_up.outputs, x.columns, [&](int output) {
    const std::vector<float> column = plain(gate_and_up).gated_product(x, 0, output);
    for (int row = 0; row < x.rows; ++row) out.row(row)[output] = column[row];
  });
}

void ReferenceBackend::mix_experts(Tensor x, const Routing& routing, const Matrix& gate_and_up, const Matrix& down,
                                   Tensor out) {
  pool().for_each(x.rows, down.inputs * down.outputs, [&](int row) {
    std::vector<float> hidden(gate_and_up.outputs);
    std::fill_n(out.row(row), out.columns, 0.0F);
    for (int choice = 0; choice < routing.experts.columns; ++choice) {
      const int expert = static_cast<int>(routing.experts.row(row)[choice]);
      for (int i = 0; i < gate_and_up.outputs; ++i) {
        hidden[i] = plain(gate_and_up).gated_product(x.slice_rows(row, 1), expert, i).front();
      }
      for (int i = 0; i < out.columns; ++i) {
        const float result = plain(down).product(Tensor::dense(hidden.data(), 1, down.inputs), expert, i).front();
        out.row(row)[i] += routing.weights.row(row)[choice] * result;
      }
    }
  });
}

}  // namespace foveal
