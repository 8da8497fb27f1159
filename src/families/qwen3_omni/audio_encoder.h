#pragma once

#include <array>
#include <vector>

#include "base/encoder_input.h"
#include "families/decoder_config.h"
#include "nn/encoder/block.h"
#include "nn/job.h"

namespace foveal {

/// Omni's audio encoder: convolutions over each second of mel frames, then a transformer over a window of seconds.
class AudioEncoder {
 public:
  AudioEncoder(const AudioConfig& config, const Weights& weights);

  /// Encodes one window, yielding after each chunk and block. `out` has a row for each token, and none for padding.
  Job encode(Backend& backend, Arena& arena, MelFrames frames, Tensor out) const;

 private:
  /// Gives a row for each token of one chunk.
  Tensor downsample(Step& s, std::span<const float> chunk) const;

  AudioConfig config_;
  std::array<Linear, 3> convolutions_;
  Linear conv_out_;
  Buffer positions_;  ///< They start again in each chunk.
  std::vector<EncoderBlock> blocks_;
  LayerNorm final_norm_;
  Linear proj1_;
  Linear proj2_;
};

}  // namespace foveal
