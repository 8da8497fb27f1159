#pragma once

#include <array>
#include <vector>

#include "base/encoder_input.h"
#include "base/units.h"
#include "nn/encoder/block.h"
#include "nn/encoder/encoder.h"

namespace foveal::qwen3_omni {

struct AudioConfig {
  /// What the convolutions leave of the mel bins.
  int bands() const { return ceil_div(mel_bins, kFramesPerSoundToken); }

  int layers = 0;
  int width = 0;
  int heads = 0;
  int mlp_width = 0;
  Activation activation = Activation::kGeluErf;
  int mel_bins = 0;
  int channels = 0;      ///< Of its convolutions.
  int chunk_frames = 0;  ///< They see this many frames at a time.
  int out_width = 0;
};

/// Omni's audio encoder: convolutions over each second of mel frames, then a transformer over a window of seconds.
class AudioEncoder final : public Encoder {
 public:
  AudioEncoder(const AudioConfig& config, const Weights& weights);

  int row_width() const override { return config_.out_width; }
  int rows_per_token() const override { return 1; }
  /// Each task is a window, whose `out` has no rows for padding. It yields after each chunk and block.
  Job encode(Backend& backend, Arena& arena, std::vector<EncoderTask> tasks) const override;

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

}  // namespace foveal::qwen3_omni
