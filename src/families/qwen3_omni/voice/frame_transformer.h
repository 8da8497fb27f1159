#pragma once

#include "families/qwen3_omni/voice/config.h"
#include "nn/norm.h"

namespace foveal::qwen3_omni {

/// The first part of code2wav: a transformer over the frames, in which each sees only a window of those before it.
class FrameTransformer {
 public:
  struct State {
    std::unique_ptr<KvCache> window;  ///< A ring, in which each frame takes the place of the one that has just left.
    int frames = 0;
  };

  FrameTransformer(const Code2WavConfig& config, const Weights& weights);
  ~FrameTransformer();

  State start(Backend& backend) const;
  Tensor operator()(Step s, State& state, Tensor x) const;

 private:
  struct Layer;

  DecoderConfig config_;
  int window_;
  std::vector<int> blocks_;
  Rope rope_;
  std::vector<Layer> layers_;
  RmsNorm final_norm_;
};

}  // namespace foveal::qwen3_omni
