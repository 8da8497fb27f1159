#include "families/qwen3_5/orbax_names.h"

#include "families/qwen3_vl/orbax_names.h"

namespace foveal::qwen3_5 {
namespace {

using enum orbax::Arrangement;
using orbax::scale;

// MaxText has these models only with experts. It joins a delta net's projections as Qwen3-Next does, in Qwen3.5 too.
constexpr orbax::Module kOrbaxLayer[] = {
    scale("input_layernorm", "input_layernorm"),
    scale("post_attention_layernorm", "post_attention_layernorm"),
    {"linear_attn.in_proj_qkvz", "attention.in_proj_qkvz"},
    {"linear_attn.in_proj_ba", "attention.in_proj_ba"},
    {"linear_attn.conv1d", "attention.conv1d", "kernel", kConvolution},
    {"linear_attn", "attention", "A_log", kAsStored, ".A_log"},
    {"linear_attn", "attention", "dt_bias", kAsStored, ".dt_bias"},
    scale("linear_attn.norm", "attention.norm.rms_norm"),
    {"linear_attn.out_proj", "attention.out_proj"},
    {"self_attn.q_proj", "attention.attention.query"},
    {"self_attn.k_proj", "attention.attention.key"},
    {"self_attn.v_proj", "attention.attention.value"},
    {"self_attn.o_proj", "attention.attention.out", "kernel", kOutputAxisLast},
    scale("self_attn.q_norm", "attention.attention.query_norm"),
    scale("self_attn.k_norm", "attention.attention.key_norm"),
    {"mlp.gate", "mlp.routed_experts.gate"},
    {"mlp.experts.#.gate_proj", "mlp.routed_experts", "wi_0"},
    {"mlp.experts.#.up_proj", "mlp.routed_experts", "wi_1"},
    {"mlp.experts.#.down_proj", "mlp.routed_experts", "wo"},
    {"mlp.shared_expert.gate_proj", "mlp.shared_expert.wi_0"},
    {"mlp.shared_expert.up_proj", "mlp.shared_expert.wi_1"},
    {"mlp.shared_expert.down_proj", "mlp.shared_expert.wo"},
    {"mlp.shared_expert_gate", "mlp.shared_expert_gate"},
};

}  // namespace

orbax::Names orbax_names() {
  orbax::Names names = orbax::decoder_names("model.language_model.", "", kOrbaxLayer);
  for (const auto modules : {qwen3_vl::orbax_tower(), qwen3_vl::orbax_mergers()}) {
    names.push_back({"model.visual.", "vision_encoder.Qwen3_5MoeVision", modules});
  }
  return names;
}

orbax::Names text_orbax_names() { return orbax::decoder_names("model.", "", kOrbaxLayer); }

}  // namespace foveal::qwen3_5
