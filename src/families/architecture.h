#pragma once

#include <string>
#include <vector>

#include "base/settings.h"
#include "base/sound_windows.h"
#include "foveal/positions.h"
#include "nn/model.h"
#include "nn/voice/voice.h"

namespace foveal {

/// The encoders' inputs, for callers of the model level, who run transformers' processor themselves.
struct EncoderInputs {
  Placeholders placeholders;
  int patch_values = 0;  ///< 0 if the tower takes no grid of patches.
  int mel_bins = 0;      ///< 0 if the model does not hear.
  SoundWindows sound_windows;
};

/// What a family makes of one config.json.
struct Architecture {
  Settings config;  ///< The part that describes the model, with transformers' defaults filled in.
  ModelConfig model;
  std::optional<DecoderConfig> draft_head;  ///< If the family's checkpoints can hold one.
  /// Null if the model has none. It is read only when needed, so that a fault in it leaves the model its text.
  std::function<VoiceConfig()> read_voice;
  EncoderInputs inputs;
  std::vector<TokenId> end_tokens;  ///< For a model whose generation_config.json names none.
  std::vector<std::string> notices;
};

}  // namespace foveal
