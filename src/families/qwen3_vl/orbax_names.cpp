#include "families/qwen3_vl/orbax_names.h"

namespace foveal::qwen3_vl {
namespace {

using enum orbax::Arrangement;
using orbax::Module;
using orbax::scale;

constexpr Module kOrbaxTower[] = {
    {"patch_embed.proj", "Encoder_0.patch_embed.proj", "kernel", kConvolution},
    {"pos_embed", "Encoder_0.pos_embed_interpolate", "pos_embed", kAsStored},
    scale("blocks.#.norm1", "Encoder_0.blocks_#.ln1"),
    scale("blocks.#.norm2", "Encoder_0.blocks_#.ln2"),
    {"blocks.#.attn.qkv", "Encoder_0.blocks_#.attn.attn.*"},
    {"blocks.#.attn.proj", "Encoder_0.blocks_#.attn.attn.out", "kernel", kOutputAxisLast},
    {"blocks.#.mlp.linear_fc1", "Encoder_0.blocks_#.mlp"},
    {"blocks.#.mlp.linear_fc2", "Encoder_0.blocks_#.mlp_out"},
};

constexpr Module kOrbaxMergers[] = {
    scale("deepstack_merger_list.#.norm", "Encoder_0.merger_#.ln_q"),
    {"deepstack_merger_list.#.linear_fc1", "Encoder_0.merger_#.mlp_0"},
    {"deepstack_merger_list.#.linear_fc2", "Encoder_0.merger_#.mlp_2"},
    scale("merger.norm", "Projector_0.merger.ln_q"),
    {"merger.linear_fc1", "Projector_0.merger.mlp_0"},
    {"merger.linear_fc2", "Projector_0.merger.mlp_2"},
};

}  // namespace

std::span<const Module> orbax_tower() { return kOrbaxTower; }
std::span<const Module> orbax_mergers() { return kOrbaxMergers; }

orbax::Names orbax_names() {
  orbax::Names names = orbax::decoder_names("model.language_model.", "");
  names.push_back({"model.visual.", "vision_encoder.Qwen3VLVision", kOrbaxTower});
  names.push_back({"model.visual.", "vision_encoder.Qwen3VLVision", kOrbaxMergers});
  return names;
}

}  // namespace foveal::qwen3_vl
