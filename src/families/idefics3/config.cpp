#include "families/idefics3/config.h"

#include "families/config_fields.h"
#include "families/decoder_config.h"
#include "families/idefics3/tower.h"
#include "families/llama/config.h"

namespace foveal::idefics3 {
namespace {

// The fields of transformers' Idefics3Config and SmolVLMConfig that a config.json may leave out.
constexpr const char* kDefaults = R"({
    "scale_factor": 2,
    "vision_config": {
        "hidden_size": 1152, "intermediate_size": 3072, "num_hidden_layers": 12, "num_attention_heads": 16,
        "image_size": 224, "patch_size": 32, "hidden_act": "gelu_pytorch_tanh"}})";
constexpr const char* kWithoutTextConfig = R"({"text_config": {"rms_norm_eps": 1e-5}})";

TowerConfig read_vision(const Settings& config, int decoder_width) {
  const Settings vision = config.section("vision_config");
  TowerConfig tower = read_tower(vision, "num_hidden_layers", "num_attention_heads");
  tower.epsilon = static_cast<float>(read_positive(vision, "layer_norm_eps", 1e-6));
  tower.merge = config.count("scale_factor", 8);
  tower.position_side = vision.count("image_size", 1024 * tower.patch_size) / tower.patch_size;
  if (tower.position_side == 0 || tower.position_side % tower.merge != 0) {
    vision.refuse_field("image_size", "a multiple of the patch size times scale_factor");
  }
  tower.out_width = decoder_width;
  return tower;
}

}  // namespace

Architecture read_config(const Settings& given) {
  const Settings config =
      given.with_defaults(kDefaults).with_defaults(given.has("text_config") ? "{}" : kWithoutTextConfig);
  const Settings text = config.section("text_config").with_defaults(llama::kDefaults);
  require(text, "model_type", "llama");
  Architecture architecture = read_decoder(config, text, {.module = "model.text_model", .may_have_mlp_bias = true});

  const TowerConfig tower = read_vision(config, architecture.model.decoder.width);
  const auto load = [=](const Weights& weights) { return std::make_unique<SiglipTower>(tower, weights / "model"); };
  architecture.model.vision = {tower.shape(), {"model.vision_model", "model.connector"}, load};
  return architecture;
}

}  // namespace foveal::idefics3
