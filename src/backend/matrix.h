#pragma once

#include <span>
#include <vector>

#include "base/lazy_tensor.h"

namespace foveal {

enum class Activation { kNone, kGeluTanh, kGeluErf, kSilu };

/// What a precision chooses a matrix's format by. Of the decoder's matrices, the sensitive ones and the head, which
/// gives the logits, lose the most by rounding. A router's rounding would send tokens to other experts.
/// The blocks of a vision tower lose little. `kTower` is for its two ends, and for the audio encoder.
/// A vocoder's rounding goes straight into the sound, as noise.
enum class WeightRole { kDecoder, kSensitive, kHead, kTower, kRouter, kTowerBlock, kVocoder };

constexpr bool needs_16_bits(WeightRole role) { return role == WeightRole::kRouter || role == WeightRole::kVocoder; }

constexpr bool is_in_encoder(WeightRole role) { return role == WeightRole::kTower || role == WeightRole::kTowerBlock; }

/// One matrix's parts, in memory.
struct LoadedRows {
  void read_row(int row, float* out) const;
  void read_groups(int row, GroupedRow& out) const;

  std::vector<HostTensor> parts;

 private:
  /// The part that has the row, and which of its own that is.
  std::pair<const HostTensor&, int> find(int row) const;
};

/// A linear layer's weights as a checkpoint has them: one row for each output.
struct MatrixSource {
  std::vector<LazyTensor> parts;  ///< Their rows are stacked. A gated matrix has two: gate, then up.
  std::vector<float> bias;        ///< May be empty.
  WeightRole role = WeightRole::kDecoder;
  bool gated = false;
  int experts = 1;  ///< The parts are those of so many matrices, one after another. Several have no bias.

  int inputs() const { return parts.front().columns; }
  int rows() const;
  int outputs() const { return rows() / experts / (gated ? 2 : 1); }
  MatrixSource expert(int index) const;
  LoadedRows load() const;
};

/// Weights in the format of the backend that packed them.
struct Matrix {
  explicit Matrix(const MatrixSource& source)
      : inputs(source.inputs()), outputs(source.outputs()), experts(source.experts) {}
  virtual ~Matrix() = default;

  /// All that `Backend::restore` needs.
  virtual std::span<const std::byte> packed() const { return {}; }

  int inputs;
  int outputs;
  int experts;
};

}  // namespace foveal
