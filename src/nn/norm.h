#pragma once

#include "nn/decoder_config.h"
#include "nn/residual.h"
#include "nn/weights.h"

namespace foveal {

class RmsNorm {
 public:
  /// `gain_offset` is added to the stored gains.
  RmsNorm(const Weights& weights, int width, float epsilon, float gain_offset);

  Tensor operator()(Step& s, Residual& x) const;

 private:
  Buffer gain_;
  float epsilon_;
};

class LayerNorm {
 public:
  LayerNorm(const Weights& weights, int width, float epsilon);

  Tensor operator()(Step& s, Residual& x) const;
  Tensor operator()(Step& s, Tensor x) const;

 private:
  Buffer gain_;
  Buffer bias_;
  float epsilon_;
};

/// The gains of the RMSNorms on each query and key head.
struct HeadNorms {
  HeadNorms() = default;
  HeadNorms(const Weights& query_norm, const Weights& key_norm, const DecoderConfig& config);

  Buffer query_gain;
  Buffer key_gain;
  float epsilon = 0;
};

}  // namespace foveal
