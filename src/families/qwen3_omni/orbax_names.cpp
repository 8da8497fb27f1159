#include "families/qwen3_omni/orbax_names.h"

#include "families/qwen3_vl/orbax_names.h"

namespace foveal::qwen3_omni {
namespace {

using enum orbax::Arrangement;
using orbax::Module;
using orbax::scale;

constexpr Module kOrbaxMergers[] = {
    scale("merger_list.#.ln_q", "Encoder_0.merger_#.ln_q"), {"merger_list.#.mlp.0", "Encoder_0.merger_#.mlp_0"},
    {"merger_list.#.mlp.2", "Encoder_0.merger_#.mlp_2"},    scale("merger.ln_q", "Projector_0.merger.ln_q"),
    {"merger.mlp.0", "Projector_0.merger.mlp_0"},           {"merger.mlp.2", "Projector_0.merger.mlp_2"},
};

constexpr Module kOrbaxAudio[] = {
    {"conv2d#", "Encoder_0.conv2d#", "kernel", kConvolution},
    {"conv_out", "Encoder_0.conv_out"},
    scale("layers.#.self_attn_layer_norm", "Encoder_0.layers_#.input_layer_norm"),
    scale("layers.#.final_layer_norm", "Encoder_0.layers_#.post_attention_layer_norm"),
    {"layers.#.self_attn.q_proj", "Encoder_0.layers_#.self_attention_audio.query"},
    {"layers.#.self_attn.k_proj", "Encoder_0.layers_#.self_attention_audio.key"},
    {"layers.#.self_attn.v_proj", "Encoder_0.layers_#.self_attention_audio.value"},
    {"layers.#.self_attn.out_proj", "Encoder_0.layers_#.self_attention_audio.out", "kernel", kOutputAxisLast},
    {"layers.#.fc1", "Encoder_0.layers_#.AudioMLP.wi"},
    {"layers.#.fc2", "Encoder_0.layers_#.AudioMLP.wo"},
    scale("ln_post", "Encoder_0.layernorm_post"),
    {"proj#", "Projector_0.proj#"},
};

}  // namespace

orbax::Names orbax_names() {
  orbax::Names names = orbax::decoder_names("thinker.model.", "thinker.");
  names.push_back({"thinker.visual.", "vision_encoder.Qwen3OmniMoeVision", qwen3_vl::orbax_tower()});
  names.push_back({"thinker.visual.", "vision_encoder.Qwen3OmniMoeVision", kOrbaxMergers});
  names.push_back({"thinker.audio_tower.", "audio_encoder.Qwen3OmniAudio", kOrbaxAudio});
  return names;
}

}  // namespace foveal::qwen3_omni
