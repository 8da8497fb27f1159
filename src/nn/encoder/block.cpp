#include "nn/encoder/block.h"

#include "nn/attention.h"

namespace foveal {

// Nothing reads a block's keys after that block, so all of them share a cache of one layer.
constexpr int kOnlyLayer = 0;

Linear EncoderBlock::stack_qkv(const Weights& attention, int width) {
  return {{{attention / "q_proj", width}, {attention / "k_proj", width}, {attention / "v_proj", width}},
          {width},
          Bias::kYes};
}

void EncoderBlock::write_keys(Step& s, Tensor x, Tensor queries) const {
  norm_rope_cache(s, qkv_proj(s, attention_norm(s, x)), {}, kOnlyLayer, queries);
}

void EncoderBlock::attend_and_mix(Step& s, Tensor x, Tensor queries) const {
  s.partial = s.arena.take(x.rows, x.columns);
  Residual stream(x);
  stream += o_proj(s, attend(s, queries, kOnlyLayer));
  stream += down_proj(s, up_proj(s, mlp_norm(s, stream), activation));
  stream.settle(s);
}

}  // namespace foveal
