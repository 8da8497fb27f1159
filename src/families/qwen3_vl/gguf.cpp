#include "families/qwen3_vl/gguf.h"

#include "base/error.h"
#include "families/config_fields.h"
#include "families/gguf_decoder.h"
#include "families/qwen3_vl/config.h"

namespace foveal::qwen3_vl {
namespace {

/// The metadata has a flag for each block.
std::vector<int> read_taps(const gguf::ModelFile& mmproj) {
  const auto flags = mmproj.metadata().get<std::vector<int>>("clip.vision.is_deepstack_layers", {});
  std::vector<int> taps;
  for (int block = 0; block < std::min<int>(kMostLayers, static_cast<int>(flags.size())); ++block) {
    if (flags[block] != 0) taps.push_back(block);
  }
  return taps;
}

Json read_gguf_vision(const gguf::ModelFile& mmproj) {
  const Settings& metadata = mmproj.metadata();
  return {{"depth", metadata.count("clip.vision.block_count", kMostLayers)},
          {"hidden_size", metadata.get<int>("clip.vision.embedding_length")},
          {"intermediate_size", metadata.get<int>("clip.vision.feed_forward_length")},
          {"num_heads", metadata.get<int>("clip.vision.attention.head_count")},
          {"patch_size", metadata.get<int>("clip.vision.patch_size")},
          {"spatial_merge_size", metadata.get("clip.vision.spatial_merge_size", 2)},
          {"num_position_embeddings", mmproj.tensor("v.position_embd.weight").shape.front()},
          {"deepstack_visual_indexes", read_taps(mmproj)}};
}

void view_tower(const gguf::ModelFile& mmproj, const Json& vision, const std::string& module,
                const MergerNames& mergers, gguf::Views& views) {
  views.add_modules(module, "v.", {{".patch_embed.proj", "patch_embd"}, {".pos_embed", "position_embd"}});
  if (mmproj.has("v.patch_embd.weight.1")) {
    views.by_name[module + ".patch_embed.proj.weight"] = {
        .stored = "v.patch_embd.weight", .others = {"v.patch_embd.weight.1"}, .are_frames = true};
  }
  for (int block = 0; block < vision.at("depth"); ++block) {
    const std::string own = fmt::format("{}.blocks.{}.", module, block);
    const std::string stored = fmt::format("v.blk.{}.", block);
    views.add_modules(own, stored,
                      {{"norm1", "ln1"},
                       {"attn.qkv", "attn_qkv"},
                       {"attn.proj", "attn_out"},
                       {"norm2", "ln2"},
                       {"mlp.linear_fc1", "ffn_up"},
                       {"mlp.linear_fc2", "ffn_down"}});
    // Ollama takes the joined projection apart.
    if (mmproj.has(stored + "attn_q.weight")) {
      views.add_module(own + "attn.qkv",
                       {.stored = stored + "attn_q", .others = {stored + "attn_k", stored + "attn_v"}});
    }
  }
  views.add_modules(module + ".merger.", "",
                    {{mergers.norm, "v.post_ln"}, {mergers.fc1, "mm.0"}, {mergers.fc2, "mm.2"}});
  // The converter numbers DeepStack's mergers by their blocks.
  for (int index = 0; const int block : vision.at("deepstack_visual_indexes")) {
    views.add_modules(fmt::format("{}.{}.{}.", module, mergers.list, index++), fmt::format("v.deepstack.{}.", block),
                      {{mergers.norm, "norm"}, {mergers.fc1, "fc1"}, {mergers.fc2, "fc2"}});
  }
}

/// The converter keeps no range of sizes, so these are the ones that Qwen3-VL and Qwen3.5 were released with.
Json read_gguf_processor(const gguf::ModelFile& mmproj) {
  Json images = read_gguf_pixels(mmproj);
  Json video = images;
  images["size"] = {{"shortest_edge", mmproj.metadata().get("clip.vision.image_min_pixels", 65536)},
                    {"longest_edge", mmproj.metadata().get("clip.vision.image_max_pixels", 16777216)}};
  video["size"] = {{"shortest_edge", 4096}, {"longest_edge", 25165824}};
  return {{"image_processor", images}, {"video_processor", video}};
}

}  // namespace

void add_gguf_tower(const gguf::ModelFile& model, const gguf::ModelFile* mmproj, const std::string& module,
                    const MergerNames& mergers, gguf::Translation& translation) {
  Json& config = translation.config;
  for (const auto& [field, token] :
       {std::pair("image_token_id", "<|image_pad|>"), {"video_token_id", "<|video_pad|>"}}) {
    if (const std::optional<int> id = model.find_token(token)) config[field] = *id;
  }
  Json vision = mmproj != nullptr ? read_gguf_vision(*mmproj) : Json::object();
  vision["out_hidden_size"] = config["text_config"]["hidden_size"];
  config["vision_config"] = vision;
  if (mmproj == nullptr) return;

  // Omni's file says 0, as the files of models without DeepStack do.
  const auto taps = std::ssize(vision["deepstack_visual_indexes"]);
  const int expected = model.metadata().get(model.key("n_deepstack_layers"), 0);
  if (mergers.list == nullptr ? taps > 0 : expected > 0 && taps != expected) {
    refuse(
        "{} is not the mmproj of {}, as it has {} DeepStack layers and not {}; use the one that was published with "
        "the model",
        mmproj->name(), model.path().filename().string(), taps, expected);
  }
  view_tower(*mmproj, vision, module, mergers, translation.tensors);
  translation.processor = read_gguf_processor(*mmproj);
}

gguf::Translation translate_gguf(const gguf::ModelFile& model, const gguf::ModelFile* mmproj) {
  const Json text = read_gguf_decoder(model);
  require_whole_rope(model, text);
  gguf::Translation translation{
      .config = {{"model_type", text.contains("num_experts") ? "qwen3_vl_moe" : "qwen3_vl"}, {"text_config", text}},
      .tensors = view_decoder(model, text, "model.language_model")};
  add_gguf_tower(model, mmproj, "model.visual", kMergers, translation);
  return translation;
}

}  // namespace foveal::qwen3_vl
