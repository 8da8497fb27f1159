#include "families/qwen3_vl/config.h"

#include <algorithm>
#include <cmath>

#include "families/config_fields.h"
#include "families/decoder_config.h"

namespace foveal::qwen3_vl {

const char* const kVisionDefaults = R"({
    "image_token_id": 151655, "video_token_id": 151656,
    "vision_config": {
        "depth": 27, "hidden_size": 1152, "hidden_act": "gelu_pytorch_tanh", "intermediate_size": 4304, "num_heads": 16,
        "patch_size": 16, "spatial_merge_size": 2, "temporal_patch_size": 2, "out_hidden_size": 3584,
        "num_position_embeddings": 2304, "deepstack_visual_indexes": [8, 16, 24], "rope_parameters": {}}})";

namespace {

// The fields of transformers' Qwen3VLTextConfig and Qwen3VLMoeTextConfig that a config.json may leave out.
constexpr const char* kDenseDefaults = R"({"text_config": {
    "vocab_size": 151936, "hidden_size": 4096, "intermediate_size": 22016, "num_hidden_layers": 32,
    "num_attention_heads": 32, "num_key_value_heads": 32, "head_dim": 128, "max_position_embeddings": 128000,
    "rope_theta": 500000}})";
constexpr const char* kMoeDefaults = R"({"text_config": {
    "vocab_size": 151936, "hidden_size": 2048, "intermediate_size": 5632, "num_hidden_layers": 24,
    "num_attention_heads": 16, "num_key_value_heads": 16, "max_position_embeddings": 128000, "rope_theta": 500000,
    "num_experts": 60, "num_experts_per_tok": 4, "moe_intermediate_size": 1408}})";

TowerConfig read_vision(const Settings& vision, int decoder_width, bool has_deepstack) {
  TowerConfig tower = read_tower(vision, "depth", key_or_alias(vision, "num_heads", "num_attention_heads"));
  tower.epsilon = 1e-6F;
  tower.patch_frames = vision.count("temporal_patch_size", 8);
  tower.merge = vision.count("spatial_merge_size", 8);
  tower.rope_base = static_cast<float>(
      read_positive(vision.section("rope_parameters"), "rope_theta", read_positive(vision, "rope_theta", 10000)));

  const int positions = vision.count("num_position_embeddings", 1 << 20);
  tower.position_side = static_cast<int>(std::sqrt(positions));
  if (tower.position_side * tower.position_side != positions)
    vision.refuse_field("num_position_embeddings", "a square");

  tower.out_width = vision.get<int>("out_hidden_size");
  if (tower.out_width != decoder_width) vision.refuse_field("out_hidden_size", "the decoder's hidden_size");

  if (!has_deepstack) return tower;
  const auto& taps = tower.deepstack_taps = vision.get<std::vector<int>>("deepstack_visual_indexes");
  if (std::ranges::adjacent_find(taps, std::greater_equal()) != taps.end() ||
      std::ranges::any_of(taps, [](int tap) { return tap < 0; })) {
    vision.refuse_field("deepstack_visual_indexes", "numbers of the tower's blocks, in rising order");
  }
  // transformers never reaches a tap that lies past the last block.
  std::erase_if(tower.deepstack_taps, [&](int tap) { return tap >= tower.layers; });
  return tower;
}

}  // namespace

void add_tower(Architecture& architecture, const std::string& module, const MergerNames& mergers) {
  const Settings& config = architecture.config;
  const TowerConfig tower =
      read_vision(config.section("vision_config"), architecture.model.decoder.width, mergers.list != nullptr);
  const auto load = [=](const Weights& weights) {
    return std::make_unique<Qwen3Tower>(tower, weights / module, mergers);
  };
  architecture.model.vision = {tower.shape(), {module}, load};
  architecture.inputs.patch_values = tower.patch_values();
  architecture.inputs.placeholders = {
      .image = config.get<int>("image_token_id"), .video = config.get<int>("video_token_id"), .merge = tower.merge};
}

Architecture read_config(const Settings& given) {
  const bool has_experts = given.get<std::string>("model_type") == "qwen3_vl_moe";
  const Settings config =
      given.with_defaults(has_experts ? kMoeDefaults : kDenseDefaults).with_defaults(kVisionDefaults);
  Architecture architecture = read_decoder(config, config.section("text_config"),
                                           {.module = "model.language_model",
                                            .head_norms = true,
                                            .rope_sections = {24, 20, 20},
                                            .has_experts = has_experts,
                                            .always_rescales_experts = true});
  add_tower(architecture, "model.visual", kMergers);
  return architecture;
}

}  // namespace foveal::qwen3_vl
