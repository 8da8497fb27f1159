#include "families/idefics3/gguf.h"

#include "base/ascii.h"
#include "base/error.h"
#include "families/config_fields.h"
#include "families/gguf_decoder.h"
#include "families/llama/gguf.h"

namespace foveal::idefics3 {
namespace {

Json read_gguf_vision(const gguf::ModelFile& mmproj) {
  const Settings& metadata = mmproj.metadata();
  // The converter writes 1e-5 where a config leaves the epsilon out, though transformers then takes 1e-6.
  const double epsilon = metadata.get<double>("clip.vision.attention.layer_norm_epsilon");
  return {{"num_hidden_layers", metadata.count("clip.vision.block_count", kMostLayers)},
          {"hidden_size", metadata.get<int>("clip.vision.embedding_length")},
          {"intermediate_size", metadata.get<int>("clip.vision.feed_forward_length")},
          {"num_attention_heads", metadata.get<int>("clip.vision.attention.head_count")},
          {"image_size", metadata.count("clip.vision.image_size", 1 << 16)},
          {"patch_size", metadata.get<int>("clip.vision.patch_size")},
          {"layer_norm_eps", epsilon == 1e-5 ? 1e-6 : epsilon}};
}

void view_tower(const gguf::ModelFile& mmproj, const Json& vision, gguf::Views& views) {
  views.add_modules("model.", "",
                    {{"vision_model.embeddings.patch_embedding", "v.patch_embd"},
                     {"vision_model.embeddings.position_embedding", "v.position_embd"},
                     {"vision_model.post_layernorm", "v.post_ln"},
                     {"connector.modality_projection.proj", "mm.model.fc"}});
  // Early versions of the converter gave each of the MLP's two layers the other's name.
  const bool is_swapped = mmproj.tensor("v.blk.0.ffn_up.weight").shape.back() != vision.at("hidden_size");
  for (int layer = 0; layer < vision.at("num_hidden_layers"); ++layer) {
    views.add_modules(fmt::format("model.vision_model.encoder.layers.{}.", layer), fmt::format("v.blk.{}.", layer),
                      {{"layer_norm1", "ln1"},
                       {"self_attn.q_proj", "attn_q"},
                       {"self_attn.k_proj", "attn_k"},
                       {"self_attn.v_proj", "attn_v"},
                       {"self_attn.out_proj", "attn_out"},
                       {"layer_norm2", "ln2"},
                       {"mlp.fc1", is_swapped ? "ffn_down" : "ffn_up"},
                       {"mlp.fc2", is_swapped ? "ffn_up" : "ffn_down"}});
  }
}

/// Only its name tells SmolVLM2, which also takes video, from SmolVLM.
bool is_smolvlm2(const gguf::ModelFile& model) {
  const std::string names = model.metadata().get<std::string>("general.name", "") + model.path().filename().string();
  return lowercase(names).find("smolvlm2") != std::string::npos;
}

}  // namespace

gguf::Translation translate_gguf(const gguf::ModelFile& model, const gguf::ModelFile* mmproj) {
  gguf::Translation translation = llama::translate_gguf_decoder(model, "model.text_model");
  translation.config = {{"model_type", is_smolvlm2(model) ? "smolvlm" : "idefics3"},
                        {"text_config", translation.config}};
  // Without an mmproj the tower is left out, but its config must still be whole.
  if (mmproj == nullptr) {
    translation.config["scale_factor"] = 1;
    return translation;
  }
  const Json vision = read_gguf_vision(*mmproj);
  translation.config["vision_config"] = vision;
  translation.config["scale_factor"] = mmproj->metadata().get<int>("clip.vision.projector.scale_factor");
  view_tower(*mmproj, vision, translation.tensors);

  // Early files lack the longest edge, which is four tiles in every release.
  const int tile = vision["image_size"];
  Json images = read_gguf_pixels(*mmproj);
  images["max_image_size"]["longest_edge"] = tile;
  images["size"]["longest_edge"] = mmproj->metadata().get("clip.vision.preproc_image_size", 4 * tile);
  translation.processor["image_processor"] = images;
  return translation;
}

}  // namespace foveal::idefics3
