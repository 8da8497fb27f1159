#pragma once

#include <cstdint>
#include <vector>

#include "backend/attention.h"
#include "backend/delta_net.h"
#include "base/patches.h"

namespace foveal {

/// An encoder's rows, which take the place of placeholder tokens. Each is an embedding, then its DeepStack features.
struct MediaRows {
  int first_row = 0;
  Tensor rows;

  /// Level 0 is the embeddings. Null past the last level.
  Tensor level(int index, int width) const {
    return index * width < rows.columns ? rows.slice_columns(index * width, width) : Tensor{};
  }
};

/// Rows whose residual stream is wanted as it enters a layer.
struct Tap {
  int layer = 0;
  int first_row = 0;
  std::span<float> out;
};

/// The rows of one forward pass: pieces of any number of sequences, in prefill or in decode, end to end.
struct Batch {
  std::vector<std::int32_t> tokens;
  std::vector<Position> positions;
  std::vector<int> slots;
  std::vector<SequenceRows> sequences;
  std::vector<MediaRows> media;
  std::vector<int> wanted_rows;  ///< Those whose hidden states are returned.
  int block_size = kBlockUnit;
  std::vector<StateRun> state_runs;  ///< In a model with recurrent layers, they cover all the rows in order.
  std::span<const float> hidden;     ///< For a draft head: the decoder's hidden state at the token before each row's.
  std::vector<Tap> taps;             ///< Only rank 0 has them.

  int rows() const { return static_cast<int>(tokens.size()); }

  /// Keeps the memory for the next step.
  void clear() {
    tokens.clear();
    positions.clear();
    slots.clear();
    sequences.clear();
    media.clear();
    state_runs.clear();
    wanted_rows.clear();
    hidden = {};
    taps.clear();
  }
};

}  // namespace foveal
