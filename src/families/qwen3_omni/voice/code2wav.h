#pragma once

#include "families/qwen3_omni/voice/frame_transformer.h"
#include "nn/voice/convolution.h"

namespace foveal::qwen3_omni {

/// The vocoder: a transformer over the frames, and then causal convolutions that stretch each frame into samples.
class Code2Wav {
 public:
  /// All that later frames need of earlier ones. With it, any pieces give exactly the samples of one pass.
  struct State {
    FrameTransformer::State transformer;
    ConvolutionState convolutions;
  };

  Code2Wav(const Code2WavConfig& config, const Weights& weights);
  ~Code2Wav();

  State start(Backend& backend) const { return {transformer_.start(backend)}; }
  /// Appends the samples. The last few of a frame come only with the next.
  void decode(Step& s, State& state, std::span<const std::vector<TokenId>> frames, std::vector<float>& samples) const;

 private:
  struct Upsampler;
  struct Block;

  Tensor embed(Step& s, std::span<const std::vector<TokenId>> frames) const;

  Code2WavConfig config_;
  std::unique_ptr<Table> code_embedding_;  ///< Divided by the number of codebooks, so that a sum is their mean.
  FrameTransformer transformer_;
  std::vector<Upsampler> upsamplers_;
  CausalConvolution first_convolution_;
  std::vector<Block> blocks_;
  Snake last_snake_;
  CausalConvolution last_convolution_;
};

}  // namespace foveal::qwen3_omni
