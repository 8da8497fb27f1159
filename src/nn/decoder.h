#pragma once

#include <vector>

#include "families/decoder_config.h"
#include "nn/batch.h"
#include "nn/linear.h"
#include "nn/norm.h"
#include "nn/rope.h"

namespace foveal {

/// The transformer of every Qwen3 family and of Llama, from tokens to final hidden states.
class Decoder {
 public:
  Decoder(const DecoderConfig& config, const Weights& weights);
  ~Decoder();

  /// Gives the batch's wanted rows, normalised.
  Tensor operator()(Step& s, const Batch& batch) const;

 private:
  struct Layer;

  Tensor embed(Step& s, const Batch& batch) const;

  int width_;
  int head_size_;
  std::unique_ptr<Table> embeddings_;
  Rope rope_;
  std::vector<Layer> layers_;
  RmsNorm final_norm_;
};

}  // namespace foveal
