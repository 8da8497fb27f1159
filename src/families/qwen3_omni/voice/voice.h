#pragma once

#include "families/qwen3_omni/voice/code2wav.h"
#include "families/qwen3_omni/voice/code_predictor.h"
#include "families/qwen3_omni/voice/talker.h"

namespace foveal::qwen3_omni {

/// For each frame, the talker reads one more token of the reply and gives a code, and the code predictor adds the
/// others. Code2wav turns the frames into samples.
class OmniVoice final : public Voice {
 public:
  OmniVoice(const TalkerConfig& talker, const Code2WavConfig& code2wav, const DecoderConfig& thinker,
            const Weights& weights);

  Job speak(Backend& backend, Arena& arena, Utterance& utterance) const override;

 private:
  TalkerConfig config_;
  Talker talker_;
  CodePredictor predictor_;
  Code2Wav code2wav_;
};

}  // namespace foveal::qwen3_omni
