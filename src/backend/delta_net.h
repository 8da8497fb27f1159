#pragma once

#include <cmath>

#include "backend/delta_net_sizes.h"
#include "base/tensor.h"

// The gated delta net (arXiv 2412.06464). For each token:
//   1. Each channel of the queries, keys and values is convolved over the last tokens, and goes through SiLU.
//   2. Each query and key head is scaled to length 1, and the query is then divided by the root of its size.
//   3. Each value head has a state S, of keys by values. With its decay g and its strength b, in this order:
//          S = g S        u = b (v - Sᵀ k)        S = S + k uᵀ        o = Sᵀ q
//   4. The output is RMSNorm(o) * SiLU(z), head by head.
namespace foveal {

/// Is added to the square of a query's or a key's length.
inline constexpr float kHeadLengthEpsilon = 1e-6F;

struct DeltaNetShape {
  int key_width() const { return key_heads * key_size; }
  int value_width() const { return value_heads * value_size; }
  /// Of the queries, then the keys, then the values.
  int channels() const { return 2 * key_width() + value_width(); }
  int strips() const { return (value_size + kStripColumns - 1) / kStripColumns; }

  // A layer's state is its heads' matrices, in the backend's own order, and then the convolution's last inputs.
  int matrix_values() const { return value_heads * strips() * kStripColumns * key_size; }
  int history_values() const { return (window - 1) * channels(); }
  /// A whole number of cache lines.
  int state_values() const { return (matrix_values() + history_values() + 15) / 16 * 16; }

  int key_heads = 0;
  int value_heads = 0;  ///< Neighbouring ones share a key head.
  int key_size = 0;
  int value_size = 0;
  int window = 0;  ///< Of the convolution.
};

struct DeltaNetWeights {
  DeltaNetShape shape;
  Tensor taps;        ///< A row of channels for each token of the window, the oldest first.
  Tensor decay_rate;  ///< With `decay_bias`, one value for each value head: g = exp(-rate * softplus(a + bias)).
  Tensor decay_bias;
  Tensor gain;  ///< Of the output's norm, shared by all heads.
  float epsilon = 0;
};

inline float decay_of(float a, const DeltaNetWeights& weights, int head) {
  // Past 20, softplus is its argument in float32. Below e^-60 a decay counts as 0, since subnormal products are slow.
  const float x = a + weights.decay_bias.data[head];
  const float exponent = weights.decay_rate.data[head] * (x > 20 ? x : std::log1p(std::exp(x)));
  return exponent > 60 ? 0 : std::exp(-exponent);
}

/// The output of a delta net's projections.
struct DeltaNetInput {
  Tensor channels;
  Tensor gates;      ///< z
  Tensor strengths;  ///< For each value head. b is the sigmoid of this.
  Tensor decays;     ///< a, for each value head.
};

/// Some rows of one sequence, which take the state in one slot to the state in another, or in the same.
struct StateRun {
  static constexpr int kEmpty = -1;

  int first_row = 0;
  int rows = 0;
  int from = kEmpty;  ///< `kEmpty` at the start of a sequence. Several runs may read a slot that none writes.
  int to = 0;
  /// 1 if it goes on from the run before it, whose `to` is its `from`. That leaves a snapshot in the middle of a batch.
  int continues = 0;
};

}  // namespace foveal
