#pragma once

#include <memory>

#include "nn/decoder_config.h"
#include "nn/residual.h"
#include "nn/weights.h"

namespace foveal {

/// The first half of a decoder's layer, through which a token learns of earlier ones: attention, or a delta net.
class Mixer {
 public:
  virtual ~Mixer() = default;
  virtual Partial operator()(Step& s, Tensor x) const = 0;
};

// `index` counts the layers of the same kind, which lie side by side in the KV cache or in a state.
std::unique_ptr<Mixer> load_self_attention(const DecoderConfig& config, const Weights& weights, int index);
std::unique_ptr<Mixer> load_delta_net(const DecoderConfig& config, const DeltaNetConfig& net, const Weights& weights,
                                      int index);

}  // namespace foveal
