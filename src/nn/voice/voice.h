#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/settings.h"
#include "foveal/request.h"
#include "nn/arena.h"
#include "nn/decoder_config.h"
#include "nn/job.h"
#include "nn/weight_files.h"

namespace foveal {

/// One answer on its way to being spoken. The engine adds its text and takes its samples, between a job's slices.
struct Utterance {
  std::span<const TokenId> prompt;
  std::span<const Position> positions;  ///< The prompt's.
  std::vector<int> media;               ///< The places of the prompt's tokens that stand for media, in order.
  std::vector<float> taps;              ///< The decoder's residual stream at each of those.
  int voice = 0;                        ///< Among `VoiceConfig::names`.
  int most_frames = 0;
  /// Chooses the code of a codebook, and may overwrite the logits.
  std::function<TokenId(int codebook, std::span<float> logits)> choose;

  std::vector<TokenId> text;
  bool is_text_whole = false;

  std::vector<std::vector<TokenId>> frames;  ///< Each has a code from each codebook.
  std::vector<float> samples;
  bool is_cut = false;  ///< It had more to say after `most_frames`.
};

/// The part of a model that says what its decoder writes.
class Voice {
 public:
  virtual ~Voice() = default;

  /// Yields after each frame, and whenever it has to wait for text. The taps must all be there. A slice keeps nothing
  /// in the arena for the next.
  virtual Job speak(Backend& backend, Arena& arena, Utterance& utterance) const = 0;

  WeightFiles files;
};

/// How a frame's codes are chosen, unless a request says otherwise.
struct VoiceSampling {
  Sampling first_code;
  Sampling later_codes;
  int most_frames = 0;
};

/// A family's voice, before it is loaded.
struct VoiceConfig {
  std::vector<std::string> names;    ///< In lower case. The usual one comes first.
  std::vector<std::string> modules;  ///< Its places in the checkpoint.
  int tap_layer = 0;                 ///< It hears media as the decoder's stream enters this layer.
  KvShape kv_shape;                  ///< It remembers each token of the prompt, and each frame.
  /// Takes generation_config.json.
  VoiceSampling (*read_sampling)(const Settings& generation) = nullptr;
  /// Refuses a prompt whose answer it could not say.
  std::function<void(std::span<const TokenId> prompt)> check_prompt;
  /// Takes the whole checkpoint, and the decoder whose words it says.
  std::function<std::unique_ptr<Voice>(const Weights&, const DecoderConfig&)> load;
};

}  // namespace foveal
