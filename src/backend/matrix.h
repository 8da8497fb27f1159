#pragma once

#include <span>
#include <vector>

#include "base/host_tensor.h"

namespace foveal {

enum class Activation { kNone, kGeluTanh, kGeluErf };

/// What a precision chooses a matrix's format by. Of the decoder's matrices, the sensitive ones and the head, which
/// gives the logits, lose the most by rounding.
enum class WeightRole { kDecoder, kSensitive, kHead, kTower };

/// A linear layer's weights as a checkpoint has them: one row for each output.
struct MatrixSource {
  std::vector<HostTensor> parts;  ///< Their rows are stacked. A gated matrix has two: gate, then up.
  std::vector<float> bias;        ///< May be empty.
  WeightRole role = WeightRole::kDecoder;
  bool gated = false;

  int inputs() const { return parts.front().columns; }
  int rows() const;
  int outputs() const { return gated ? rows() / 2 : rows(); }
  void read_row(int row, float* out) const;
};

/// Weights in the format of the backend that packed them.
struct Matrix {
  explicit Matrix(const MatrixSource& source) : inputs(source.inputs()), outputs(source.outputs()) {}
  virtual ~Matrix() = default;

  /// All that `Backend::restore` needs.
  virtual std::span<const std::byte> packed() const { return {}; }

  int inputs;
  int outputs;
};

}  // namespace foveal
