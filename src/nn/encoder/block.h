#pragma once

#include "nn/encoder/pass.h"
#include "nn/linear.h"
#include "nn/norm.h"

namespace foveal {

/// A block of a vision tower or the audio encoder. It runs in two halves, since no row can attend until all have keys.
struct EncoderBlock {
  /// The `q_proj`, `k_proj` and `v_proj` of an attention module, as one product.
  static Linear stack_qkv(const Weights& attention, int width);

  void write_keys(Step& s, EncoderPass& pass, EncoderPass::Slice slice) const;
  void attend_and_mix(Step& s, const EncoderPass& pass, EncoderPass::Slice slice) const;

  LayerNorm attention_norm;
  Linear qkv_proj;
  OutputLinear o_proj;
  LayerNorm mlp_norm;
  Linear up_proj;
  OutputLinear down_proj;
  Activation activation = Activation::kGeluTanh;
};

}  // namespace foveal
