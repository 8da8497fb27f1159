#pragma once

#include <array>

#include "nn/voice/voice.h"

namespace foveal::qwen3_omni {

/// The thinker's tokens that mean something to the talker.
struct TextTokens {
  TokenId turn_start = 0;
  TokenId user = 0;
  TokenId assistant = 0;
  TokenId pad = 0;
  TokenId start = 0;
  TokenId end = 0;
};

struct TalkerConfig {
  DecoderConfig decoder;
  DecoderConfig predictor;
  int resizer_width = 0;  ///< Inside the projections from the thinker.
  int codebooks = 0;
  TextTokens text;

  // These are in the talker's own vocabulary, above the codes.
  std::array<TokenId, 3> no_thinking{};
  std::vector<TokenId> voices;
  TokenId pad = 0;
  TokenId start = 0;
  TokenId end = 0;
};

struct Code2WavConfig {
  DecoderConfig transformer;
  int window = 0;  ///< A frame attends to so many, with itself.
  int codebooks = 0;
  int codebook_size = 0;
  std::vector<int> upsampling_ratios;  ///< Of the stages that keep the transformer's width.
  int channels = 0;
  std::vector<int> upsample_rates;  ///< Of the blocks, each of which halves the channels.
};

/// Takes all of config.json.
VoiceConfig read_voice(const Settings& given, const DecoderConfig& thinker, double positions_per_second);

}  // namespace foveal::qwen3_omni
