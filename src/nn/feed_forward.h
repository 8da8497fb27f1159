#pragma once

#include <memory>

#include "nn/decoder_config.h"
#include "nn/residual.h"
#include "nn/weights.h"

namespace foveal {

/// The second half of a decoder's layer: one MLP, or a mixture of experts.
class FeedForward {
 public:
  static std::unique_ptr<FeedForward> load(const DecoderConfig& config, const Weights& weights, int layer);
  virtual ~FeedForward() = default;

  virtual Partial operator()(Step& s, Tensor x) const = 0;
};

}  // namespace foveal
