#pragma once

#include "nn/linear.h"
#include "nn/norm.h"

namespace foveal {

/// A vision transformer's block. It runs in two halves, since no patch can attend until every patch has its key.
struct VisionBlock {
  void write_keys(Step& s, Tensor x, Tensor queries) const;
  void attend_and_mix(Step& s, Tensor x, Tensor queries) const;

  LayerNorm attention_norm;
  Linear qkv_proj;
  OutputLinear o_proj;
  LayerNorm mlp_norm;
  Linear up_proj;
  OutputLinear down_proj;
};

}  // namespace foveal
