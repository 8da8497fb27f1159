#pragma once

#include "families/qwen3_omni/voice/talker_prompt.h"
#include "nn/voice/decoder_sequence.h"

namespace foveal::qwen3_omni {

/// A decoder with experts, which reads the conversation and the reply, and gives each frame's first code.
class Talker {
 public:
  Talker(const TalkerConfig& config, const DecoderConfig& thinker, const Weights& weights);

  DecoderSequence start(Backend& backend, int most_rows) const;

  /// The rows for some of the user's tokens. Media come as the thinker has understood them, and text as it is.
  Tensor embed_turns(Step& s, const UserTurns& turns, Interval part, std::span<const float> taps) const;
  /// The nine rows that name the voice. `reply` is the header of the reply's turn, and its first token.
  Tensor embed_opening(Step& s, std::span<const TokenId> reply, int voice) const;
  Tensor embed_text(Step& s, std::span<const TokenId> tokens) const;
  Tensor embed_codes(Step& s, std::span<const TokenId> codes) const;

  /// Those of all but the codes and the end of the speech are minus infinity.
  std::vector<float> first_code_logits(Step& s, Tensor hidden) const;

 private:
  /// From the thinker's width to the talker's.
  struct Resizer {
    Resizer(const Weights& weights, int outputs, int inner, int inputs)
        : fc1(weights / "linear_fc1", inner, inputs, Bias::kYes),
          fc2(weights / "linear_fc2", outputs, inner, Bias::kYes) {}

    Tensor operator()(Step& s, Tensor x) const { return fc2(s, fc1(s, x, Activation::kSilu)); }

    Linear fc1;
    Linear fc2;
  };

  TalkerConfig config_;
  int thinker_width_;
  std::unique_ptr<Table> thinker_embeddings_;
  Resizer text_projection_;
  Resizer hidden_projection_;
  std::unique_ptr<Table> codec_embedding_;
  Decoder decoder_;
  Linear codec_head_;
};

/// Downloads them, and throws if any is NaN or infinite.
std::vector<float> read_logits(Step& s, Tensor logits);

}  // namespace foveal::qwen3_omni
