#pragma once

#include "families/qwen3_omni/voice/config.h"
#include "nn/voice/decoder_sequence.h"

namespace foveal::qwen3_omni {

/// A small decoder that adds a frame's later codes, one after another. It starts afresh for each frame.
class CodePredictor {
 public:
  CodePredictor(const TalkerConfig& config, const Weights& weights);

  DecoderSequence start(Backend& backend) const;

  /// `hidden` is the talker's, and `frame` the embedding of the first code. Appends the later codes to the utterance's
  /// last frame, and adds their embeddings to `frame`.
  void complete(Step& s, DecoderSequence& sequence, Tensor hidden, Tensor frame, Utterance& utterance) const;

 private:
  struct Codebook {
    Linear head;
    std::unique_ptr<Table> embedding;
  };

  KvShape kv_shape_;
  Decoder decoder_;
  std::vector<Codebook> codebooks_;
};

}  // namespace foveal::qwen3_omni
