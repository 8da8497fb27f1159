#include "families/decoder_config.h"

#include <algorithm>
#include <cmath>

#include "base/host_tensor.h"
#include "base/settings.h"
#include "platform/json_file.h"

namespace foveal {
namespace {

// Far above any release, and low enough that no size overflows.
constexpr int kMostLayers = 1024;
constexpr int kMostHeads = 1024;
constexpr int kMostExperts = 4096;
constexpr int kMostWidth = 1 << 16;
constexpr int kMostMlpWidth = 1 << 18;
constexpr int kMostVocabulary = 1 << 21;
constexpr int kMostContext = 1 << 24;
constexpr int kMostPatchSide = 64;

void refuse_quantized(const Settings& config) {
  const auto refuse_form = [&](const std::string& form) {
    refuse(
        "{} describes weights quantised with {}, which foveal cannot read; use the original BF16 release, which "
        "--precision quantises as it loads",
        config.file(), form);
  };
  if (config.has("quantization")) refuse_form("MLX");
  if (!config.has("quantization_config")) return;
  const Settings quantization = config.section("quantization_config");
  const std::string method = quantization.get<std::string>("quant_method", "another tool");
  if (method != "fp8") refuse_form(method == "awq" ? "AWQ" : method == "gptq" ? "GPTQ" : method);
  if (quantization.find<std::vector<int>>("weight_block_size") != std::vector{kScaleBlock, kScaleBlock}) {
    refuse_form(fmt::format("an FP8 that is not in blocks of {0}x{0}", kScaleBlock));
  }
}

void require(const Settings& section, std::string_view key, const std::string& supported) {
  if (section.get(key, supported) == supported) return;
  section.refuse_field(key, fmt::format("\"{}\", the only one that foveal has; use a model with that", supported));
}

void require_off(const Settings& section, std::string_view key) {
  if (section.get(key, false)) section.refuse_field(key, "false; use a model without it");
}

float positive(const Settings& section, std::string_view key, float fallback) {
  const float value = section.get(key, fallback);
  if (!std::isnormal(value) || value < 0) section.refuse_field(key, "above zero");
  return value;
}

/// Published files have `rope_theta` beside `rope_scaling`, and transformers 5 writes one `rope_parameters`.
void read_rope(const Settings& text, DecoderConfig& decoder) {
  decoder.rope_base = positive(text, "rope_theta", decoder.rope_base);
  for (const char* key : {"rope_parameters", "rope_scaling"}) {
    if (!text.has(key)) continue;
    const Settings rope = text.section(key);
    const std::string type = rope.get("rope_type", rope.get<std::string>("type", "default"));
    if (type != "default") {
      refuse(
          "{} asks for the RoPE type \"{}\", which foveal does not have; use a model with the default RoPE, or "
          "remove \"{}\" if it was added",
          text.file(), type, key);
    }
    decoder.rope_base = positive(rope, "rope_theta", decoder.rope_base);
    if (const auto sections = rope.find<std::vector<int>>("mrope_section")) {
      if (sections->size() != 3) rope.refuse_field("mrope_section", "three numbers");
      std::ranges::copy(*sections, decoder.rope_sections.begin());
    }
  }
}

/// Published files say `num_experts`, and transformers 5 writes `num_local_experts`.
void read_experts(const Settings& text, MoeConfig& moe) {
  moe.experts = text.count(text.has("num_local_experts") ? "num_local_experts" : "num_experts", kMostExperts);
  moe.chosen = text.count("num_experts_per_tok", moe.experts);
  constexpr std::string_view kEveryLayer = "as released, with experts in every layer";
  if (text.get("decoder_sparse_step", 1) != 1) text.refuse_field("decoder_sparse_step", kEveryLayer);
  if (!text.get<std::vector<int>>("mlp_only_layers", {}).empty()) text.refuse_field("mlp_only_layers", kEveryLayer);
}

/// `decoder` arrives with its family's traits, and with the reference's defaults where families differ.
DecoderConfig read_decoder(const Settings& top, const Settings& text, DecoderConfig decoder) {
  require(text, "hidden_act", "silu");
  for (const char* key : {"attention_bias", "mlp_bias", "use_sliding_window"}) require_off(text, key);
  decoder.layers = text.count("num_hidden_layers", kMostLayers);
  decoder.width = text.count("hidden_size", kMostWidth);
  decoder.heads = text.count("num_attention_heads", kMostHeads);
  decoder.kv_heads = text.count("num_key_value_heads", kMostHeads, decoder.heads);
  if (decoder.heads % decoder.kv_heads != 0) text.refuse_field("num_key_value_heads", "a divisor of the heads");
  decoder.head_size =
      text.count("head_dim", kMaxHeadSize, decoder.head_size > 0 ? decoder.head_size : decoder.width / decoder.heads);
  if (decoder.head_size % 2 != 0) text.refuse_field("head_dim", "even");
  if (decoder.moe) read_experts(text, *decoder.moe);
  decoder.mlp_width = text.count(decoder.moe ? "moe_intermediate_size" : "intermediate_size", kMostMlpWidth);
  decoder.vocabulary = text.count("vocab_size", kMostVocabulary);
  decoder.context = text.count("max_position_embeddings", kMostContext);
  decoder.epsilon = positive(text, "rms_norm_eps", 1e-6F);
  decoder.tied = top.get("tie_word_embeddings", text.get("tie_word_embeddings", false));
  read_rope(text, decoder);
  return decoder;
}

std::string head_size_rule() {
  return fmt::format("such that a head's size is a multiple of 4 up to {}", kMaxHeadSize);
}

TowerConfig read_tower(const Settings& vision, TowerKind kind, const char* layers_key, const char* heads_key) {
  require(vision, "hidden_act", "gelu_pytorch_tanh");
  TowerConfig tower{.kind = kind,
                    .layers = vision.count(layers_key, kMostLayers),
                    .width = vision.count("hidden_size", kMostWidth),
                    .heads = vision.count(heads_key, kMostHeads),
                    .mlp_width = vision.count("intermediate_size", kMostMlpWidth),
                    .patch_size = vision.count("patch_size", kMostPatchSide),
                    .epsilon = positive(vision, "layer_norm_eps", 1e-6F)};
  if (tower.width % (4 * tower.heads) != 0 || tower.head_size() > kMaxHeadSize) {
    vision.refuse_field(heads_key, head_size_rule());
  }
  return tower;
}

TowerConfig read_qwen3_tower(const Settings& vision, TowerKind kind, const DecoderConfig& decoder) {
  TowerConfig tower = read_tower(vision, kind, "depth", "num_heads");
  tower.patch_frames = vision.count("temporal_patch_size", 8);
  tower.merge = vision.count("spatial_merge_size", 8);
  const int positions = vision.count("num_position_embeddings", 1 << 20, 48 * 48);
  tower.position_side = static_cast<int>(std::sqrt(positions));
  if (tower.position_side * tower.position_side != positions)
    vision.refuse_field("num_position_embeddings", "a square");
  tower.out_width = vision.get<int>("out_hidden_size");
  if (tower.out_width != decoder.width) vision.refuse_field("out_hidden_size", "the decoder's hidden_size");
  const auto& taps = tower.deepstack_taps = vision.get<std::vector<int>>("deepstack_visual_indexes");
  if (std::ranges::adjacent_find(taps, std::greater_equal()) != taps.end() ||
      std::ranges::any_of(taps, [&](int tap) { return tap < 0 || tap >= tower.layers; })) {
    vision.refuse_field("deepstack_visual_indexes", "numbers of the tower's blocks, in rising order");
  }
  return tower;
}

TowerConfig read_siglip_tower(const Settings& top, const DecoderConfig& decoder) {
  const Settings vision = top.section("vision_config");
  TowerConfig tower = read_tower(vision, TowerKind::kSiglip, "num_hidden_layers", "num_attention_heads");
  tower.merge = top.count("scale_factor", 8, 2);
  tower.position_side = vision.count("image_size", 1024 * tower.patch_size) / tower.patch_size;
  if (tower.position_side == 0 || tower.position_side % tower.merge != 0) {
    vision.refuse_field("image_size", "a multiple of the patch size times scale_factor");
  }
  tower.out_width = decoder.width;
  return tower;
}

AudioConfig read_audio(const Settings& section, const DecoderConfig& decoder) {
  require(section, "activation_function", "gelu");
  const AudioConfig audio{.layers = section.count("encoder_layers", kMostLayers),
                          .width = section.count("d_model", kMostWidth),
                          .heads = section.count("encoder_attention_heads", kMostHeads),
                          .mlp_width = section.count("encoder_ffn_dim", kMostMlpWidth),
                          .mel_bins = section.count("num_mel_bins", 1024),
                          .channels = section.count("downsample_hidden_size", 4096),
                          .chunk_frames = 2 * section.count("n_window", 1024),
                          .out_width = section.get<int>("output_dim")};
  if (audio.width % (4 * audio.heads) != 0 || audio.width / audio.heads > kMaxHeadSize) {
    section.refuse_field("encoder_attention_heads", head_size_rule());
  }
  if (audio.out_width != decoder.width) section.refuse_field("output_dim", "the decoder's hidden_size");
  return audio;
}

void read_qwen3_vl(const Settings& top, bool has_experts, ModelConfig& model) {
  model.decoder = read_decoder(top, top.section("text_config"),
                               {.module = "model.language_model",
                                .head_size = has_experts ? 0 : 128,
                                .rope_base = 5e5F,
                                .rope_sections = {24, 20, 20},
                                .head_norms = true,
                                .moe = has_experts ? std::optional(MoeConfig{.rescale = true}) : std::nullopt});
  model.tower = read_qwen3_tower(top.section("vision_config"), TowerKind::kQwen3, model.decoder);
}

/// Of Omni, only the thinker runs.
void read_omni(const Settings& top, ModelConfig& model) {
  const Settings thinker = top.section("thinker_config");
  const Settings text = thinker.section("text_config");
  model.decoder = read_decoder(top, text,
                               {.module = "thinker.model",
                                .head_module = "thinker.lm_head",
                                .rope_base = 1e6F,
                                .rope_sections = {24, 20, 20},
                                .head_norms = true,
                                .moe = MoeConfig{.rescale = text.get("norm_topk_prob", true)}});
  model.tower = read_qwen3_tower(thinker.section("vision_config"), TowerKind::kOmni, model.decoder);
  model.audio = read_audio(thinker.section("audio_config"), model.decoder);
}

}  // namespace

Settings ModelConfig::read_settings(const std::filesystem::path& folder, const std::string& replacement) {
  if (!replacement.empty()) return Settings::parse(replacement, "the model's config");
  if (std::error_code unreadable; !exists(folder / "config.json", unreadable) && !unreadable) {
    refuse("{} has no config.json; name the folder that holds a model's config and weights", folder.string());
  }
  return foveal::read_settings(folder / "config.json");
}

ModelConfig ModelConfig::from(const Settings& top) {
  refuse_quantized(top);
  ModelConfig model{.architecture = top.get<std::string>("model_type")};
  if (model.architecture == "qwen3") {
    model.decoder =
        read_decoder(top, top, {.module = "model", .head_size = 128, .rope_base = 1e4F, .head_norms = true});
  } else if (model.architecture == "llama") {
    model.decoder = read_decoder(top, top, {.module = "model", .rope_base = 1e4F});
  } else if (model.architecture == "qwen3_moe") {
    const MoeConfig moe{.rescale = top.get("norm_topk_prob", false)};
    model.decoder = read_decoder(top, top, {.module = "model", .rope_base = 1e4F, .head_norms = true, .moe = moe});
  } else if (model.architecture == "qwen3_vl" || model.architecture == "qwen3_vl_moe") {
    read_qwen3_vl(top, model.architecture == "qwen3_vl_moe", model);
  } else if (model.architecture == "qwen3_omni_moe") {
    read_omni(top, model);
  } else if (model.architecture == "idefics3" || model.architecture == "smolvlm") {
    const Settings text = top.section("text_config");
    require(text, "model_type", "llama");
    model.decoder = read_decoder(top, text, {.module = "model.text_model", .rope_base = 1e4F});
    model.tower = read_siglip_tower(top, model.decoder);
  } else {
    refuse(
        "{} has the architecture \"{}\", which foveal cannot run; use Qwen3, Qwen3-VL, Qwen3-Omni, SmolLM2 or SmolVLM",
        top.file(), model.architecture);
  }
  return model;
}

}  // namespace foveal
