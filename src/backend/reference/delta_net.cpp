#include <algorithm>
#include <cmath>
#include <vector>

#include "backend/reference/reference_backend.h"
#include "backend/reference/vectors.h"

namespace foveal {
namespace {

float sigmoid(float x) { return 1 / (1 + std::exp(-x)); }

void scale_to_length(float length, float* head, int size) {
  const float scale = length / std::sqrt(reference::dot(head, head, size) + kHeadLengthEpsilon);
  for (int i = 0; i < size; ++i) head[i] *= scale;
}

/// Gives the token's queries, keys and values, and moves `history` on by it.
std::vector<float> convolve_token(const float* inputs, const DeltaNetWeights& weights, float* history) {
  const DeltaNetShape& shape = weights.shape;
  const int channels = shape.channels();
  std::vector<float> window(history, history + shape.history_values());
  window.insert(window.end(), inputs, inputs + channels);
  std::copy(window.begin() + channels, window.end(), history);

  std::vector<float> mixed(channels);
  for (int channel = 0; channel < channels; ++channel) {
    float sum = 0;
    for (int tap = 0; tap < shape.window; ++tap)
      sum += weights.taps.row(tap)[channel] * window[tap * channels + channel];
    mixed[channel] = sum * sigmoid(sum);
  }
  for (int first = 0; first < shape.key_width(); first += shape.key_size) {
    scale_to_length(1 / std::sqrt(static_cast<float>(shape.key_size)), &mixed[first], shape.key_size);
    scale_to_length(1, &mixed[shape.key_width() + first], shape.key_size);
  }
  return mixed;
}

void advance_head(const DeltaNetInput& input, const DeltaNetWeights& weights, int row, int head, const float* mixed,
                  float* state, float* out) {
  const DeltaNetShape& shape = weights.shape;
  const float* query = mixed + head / (shape.value_heads / shape.key_heads) * shape.key_size;
  const float* key = query + shape.key_width();
  const float* value = mixed + 2 * shape.key_width() + head * shape.value_size;
  const float decay = decay_of(input.decays.row(row)[head], weights, head);
  const float strength = sigmoid(input.strengths.row(row)[head]);

  for (int column = 0; column < shape.value_size; ++column) {
    float* remembered = state + (head * shape.value_size + column) * shape.key_size;
    for (int i = 0; i < shape.key_size; ++i) remembered[i] *= decay;
    const float update = strength * (value[column] - reference::dot(remembered, key, shape.key_size));
    for (int i = 0; i < shape.key_size; ++i) remembered[i] += key[i] * update;
    out[column] = reference::dot(remembered, query, shape.key_size);
  }
  reference::rms_norm(out, weights.gain.data, weights.epsilon, shape.value_size, out);
  const float* gates = input.gates.row(row) + head * shape.value_size;
  for (int column = 0; column < shape.value_size; ++column) out[column] *= gates[column] * sigmoid(gates[column]);
}

}  // namespace

void ReferenceBackend::gate_by_sigmoid(Tensor gates, Tensor x) {
  for (int row = 0; row < x.rows; ++row) {
    for (int i = 0; i < x.columns; ++i) x.row(row)[i] *= sigmoid(gates.row(row)[gates.columns == 1 ? 0 : i]);
  }
}

void ReferenceBackend::delta_net(const DeltaNetInput& input, const DeltaNetWeights& weights, Tensor states,
                                 std::span<const StateRun> runs, Tensor out) {
  const DeltaNetShape& shape = weights.shape;
  for (const StateRun& run : runs) {
    float* state = states.row(run.to);
    if (run.from == StateRun::kEmpty) {
      std::fill_n(state, shape.state_values(), 0.0F);
    } else if (run.from != run.to) {
      std::copy_n(states.row(run.from), shape.state_values(), state);
    }
    for (int row = run.first_row; row < run.first_row + run.rows; ++row) {
      const std::vector<float> mixed = convolve_token(input.channels.row(row), weights, state + shape.matrix_values());
      for (int head = 0; head < shape.value_heads; ++head) {
        advance_head(input, weights, row, head, mixed.data(), state, out.row(row) + head * shape.value_size);
      }
    }
  }
}

}  // namespace foveal
