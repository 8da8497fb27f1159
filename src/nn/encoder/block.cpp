#include "nn/encoder/block.h"

namespace foveal {

Linear EncoderBlock::stack_qkv(const Weights& attention, int width) {
  return {{{attention / "q_proj", width}, {attention / "k_proj", width}, {attention / "v_proj", width}},
          {width},
          Bias::kYes};
}

void EncoderBlock::write_keys(Step& s, EncoderPass& pass, EncoderPass::Slice slice) const {
  pass.write_keys(slice, qkv_proj(s, attention_norm(s, pass.stream(slice))));
}

void EncoderBlock::attend_and_mix(Step& s, const EncoderPass& pass, EncoderPass::Slice slice) const {
  const Tensor x = pass.stream(slice);
  s.partial = s.arena.take(x.rows, x.columns);
  Residual stream(x);
  stream += o_proj(s, pass.attend(s, slice));
  stream += down_proj(s, up_proj(s, mlp_norm(s, stream), activation));
  stream.settle(s);
}

}  // namespace foveal
