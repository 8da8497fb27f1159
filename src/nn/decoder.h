#pragma once

#include <vector>

#include "nn/batch.h"
#include "nn/decoder_config.h"
#include "nn/linear.h"
#include "nn/norm.h"
#include "nn/rope.h"

namespace foveal {

/// A decoder-only transformer, from tokens to final hidden states.
class Decoder {
 public:
  /// `weights` is the whole checkpoint.
  Decoder(const DecoderConfig& config, const Weights& weights);
  ~Decoder();

  /// Gives the batch's wanted rows, normalised. `wanted_sequences` says which tokens each of them attends to.
  Tensor operator()(Step& s, const Batch& batch, std::span<const SequenceRows> wanted_sequences) const;

 private:
  struct Layer;
  struct DraftInput;

  Tensor embed(Step& s, const Batch& batch) const;

  int width_;
  int rotary_size_;
  std::unique_ptr<Table> embeddings_;
  std::unique_ptr<DraftInput> draft_input_;  ///< Only in a draft head.
  Rope rope_;
  std::vector<Layer> layers_;
  RmsNorm final_norm_;
};

}  // namespace foveal
