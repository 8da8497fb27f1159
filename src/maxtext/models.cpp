#include "maxtext/models.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/error.h"

namespace foveal::maxtext {
namespace {

struct Release {
  std::string_view name;
  std::string_view repository;
  int width;
  int layers;
  int heads;
  int kv_heads;
  int mlp_width;
  int experts;
  bool tied;
  int rope_base_millions;
};

constexpr Release kReleases[] = {
    {"qwen3-0.6b", "Qwen3-0.6B", 1024, 28, 16, 8, 3072, 0, true, 1},
    {"qwen3-1.7b", "Qwen3-1.7B", 2048, 28, 16, 8, 6144, 0, true, 1},
    {"qwen3-1.7b-base", "Qwen3-1.7B-Base", 2048, 28, 16, 8, 6144, 0, true, 1},
    {"qwen3-4b", "Qwen3-4B", 2560, 36, 32, 8, 9728, 0, true, 1},
    {"qwen3-4b-base", "Qwen3-4B-Base", 2560, 36, 32, 8, 9728, 0, true, 1},
    {"qwen3-4b-thinking-2507", "Qwen3-4B-Thinking-2507", 2560, 36, 32, 8, 9728, 0, true, 5},
    {"qwen3-8b", "Qwen3-8B", 4096, 36, 32, 8, 12288, 0, false, 1},
    {"qwen3-8b-base", "Qwen3-8B-Base", 4096, 36, 32, 8, 12288, 0, false, 1},
    {"qwen3-14b", "Qwen3-14B", 5120, 40, 40, 8, 17408, 0, false, 1},
    {"qwen3-14b-base", "Qwen3-14B-Base", 5120, 40, 40, 8, 17408, 0, false, 1},
    {"qwen3-32b", "Qwen3-32B", 5120, 64, 64, 8, 25600, 0, false, 1},
    {"qwen3-30b-a3b", "Qwen3-30B-A3B-Thinking-2507", 2048, 48, 32, 4, 768, 128, false, 10},
    {"qwen3-30b-a3b-base", "Qwen3-30B-A3B-Base", 2048, 48, 32, 4, 768, 128, false, 1},
    {"qwen3-235b-a22b", "Qwen3-235B-A22B-Thinking-2507", 4096, 94, 64, 4, 1536, 128, false, 5},
    {"qwen3-480b-a35b", "Qwen3-Coder-480B-A35B-Instruct", 6144, 62, 96, 8, 2560, 160, false, 10},
    {"qwen3-vl-2b", "Qwen3-VL-2B-Instruct", 2048, 28, 16, 8, 6144, 0, true, 5},
    {"qwen3-vl-4b", "Qwen3-VL-4B-Instruct", 2560, 36, 32, 8, 9728, 0, true, 5},
    {"qwen3-vl-30b-a3b", "Qwen3-VL-30B-A3B-Instruct", 2048, 48, 32, 4, 768, 128, false, 5},
    {"qwen3-omni-30b-a3b", "Qwen3-Omni-30B-A3B-Instruct", 2048, 48, 32, 4, 768, 128, false, 1},
    {"qwen3-next-80b-a3b", "Qwen3-Next-80B-A3B-Instruct", 2048, 48, 16, 2, 512, 512, false, 10},
    {"qwen3.5-35b-a3b", "Qwen3.5-35B-A3B", 2048, 40, 16, 2, 512, 256, false, 10},
    {"qwen3.5-397b-a17b", "Qwen3.5-397B-A17B", 4096, 60, 32, 2, 1024, 512, false, 10},
};

enum class Section { kText, kRope, kThinker, kVision, kAudio };

struct ShapeKey {
  const char* key;
  Section section;
  const char* field;
};

constexpr ShapeKey kShapeKeys[] = {
    {"base_emb_dim", Section::kText, "hidden_size"},
    {"base_num_decoder_layers", Section::kText, "num_hidden_layers"},
    {"base_num_query_heads", Section::kText, "num_attention_heads"},
    {"base_num_kv_heads", Section::kText, "num_key_value_heads"},
    {"head_dim", Section::kText, "head_dim"},
    {"base_mlp_dim", Section::kText, "intermediate_size"},
    {"base_moe_mlp_dim", Section::kText, "moe_intermediate_size"},
    {"base_moe_mlp_dim", Section::kText, "shared_expert_intermediate_size"},
    {"inhomogeneous_layer_cycle_interval", Section::kText, "full_attention_interval"},
    {"gdn_conv_kernel_dim", Section::kText, "linear_conv_kernel_dim"},
    {"gdn_key_head_dim", Section::kText, "linear_key_head_dim"},
    {"gdn_value_head_dim", Section::kText, "linear_value_head_dim"},
    {"gdn_num_key_heads", Section::kText, "linear_num_key_heads"},
    {"gdn_num_value_heads", Section::kText, "linear_num_value_heads"},
    {"num_experts", Section::kText, "num_local_experts"},
    {"num_experts_per_tok", Section::kText, "num_experts_per_tok"},
    {"norm_topk_prob", Section::kText, "norm_topk_prob"},
    {"vocab_size", Section::kText, "vocab_size"},
    {"normalization_layer_epsilon", Section::kText, "rms_norm_eps"},
    {"logits_via_embedding", Section::kText, "tie_word_embeddings"},
    {"rope_max_timescale", Section::kRope, "rope_theta"},
    {"mrope_section", Section::kRope, "mrope_section"},
    {"position_id_per_seconds", Section::kThinker, "position_id_per_seconds"},
    {"hidden_size_for_vit", Section::kVision, "hidden_size"},
    {"intermediate_size_for_vit", Section::kVision, "intermediate_size"},
    {"num_attention_heads_for_vit", Section::kVision, "num_heads"},
    {"num_hidden_layers_for_vit", Section::kVision, "depth"},
    {"patch_size_for_vit", Section::kVision, "patch_size"},
    {"temporal_patch_size_for_vit", Section::kVision, "temporal_patch_size"},
    {"spatial_merge_size_for_vit", Section::kVision, "spatial_merge_size"},
    {"out_hidden_size_for_vit", Section::kVision, "out_hidden_size"},
    {"num_position_embeddings_for_vit", Section::kVision, "num_position_embeddings"},
    {"deepstack_visual_indexes_for_vit", Section::kVision, "deepstack_visual_indexes"},
    {"d_model_for_audio", Section::kAudio, "d_model"},
    {"encoder_layers_for_audio", Section::kAudio, "encoder_layers"},
    {"encoder_attention_heads_for_audio", Section::kAudio, "encoder_attention_heads"},
    {"encoder_ffn_dim_for_audio", Section::kAudio, "encoder_ffn_dim"},
    {"num_mel_bins_for_audio", Section::kAudio, "num_mel_bins"},
    {"downsample_hidden_size_for_audio", Section::kAudio, "downsample_hidden_size"},
    {"output_dim_for_audio", Section::kAudio, "output_dim"},
    {"n_window_for_audio", Section::kAudio, "n_window"},
};

Json decoder_keys(const Release& release) {
  Json keys = {{"decoder_block", release.experts > 0 ? "qwen3_moe" : "qwen3"},
               {"base_emb_dim", release.width},
               {"base_num_decoder_layers", release.layers},
               {"base_num_query_heads", release.heads},
               {"base_num_kv_heads", release.kv_heads},
               {"head_dim", 128},
               {"base_mlp_dim", release.mlp_width},
               {"vocab_size", 151936},
               {"normalization_layer_epsilon", 1e-6},
               {"rope_max_timescale", 1e6 * release.rope_base_millions},
               {"use_qk_norm", true}};
  if (release.tied) keys.update({{"logits_via_embedding", true}, {"normalize_embedding_logits", false}});
  if (release.experts == 0) return keys;
  keys.update({{"num_experts", release.experts},
               {"num_experts_per_tok", 8},
               {"base_moe_mlp_dim", release.mlp_width},
               {"norm_topk_prob", true}});
  return keys;
}

/// The models with experts have the larger tower.
Json vision_keys(const Release& release) {
  const bool large = release.experts > 0;
  return {{"use_multimodal", true},
          {"use_mrope", true},
          {"mrope_section", {24, 20, 20}},
          {"hidden_size_for_vit", large ? 1152 : 1024},
          {"intermediate_size_for_vit", large ? 4304 : 4096},
          {"num_attention_heads_for_vit", 16},
          {"num_hidden_layers_for_vit", large ? 27 : 24},
          {"patch_size_for_vit", 16},
          {"temporal_patch_size_for_vit", 2},
          {"spatial_merge_size_for_vit", 2},
          {"out_hidden_size_for_vit", release.width},
          {"num_position_embeddings_for_vit", 2304},
          {"deepstack_visual_indexes_for_vit", large ? Json{8, 16, 24} : Json{5, 11, 17}}};
}

Json omni_keys() {
  return {{"use_audio", true},
          {"vocab_size", 152064},
          {"position_id_per_seconds", 13},
          {"d_model_for_audio", 1280},
          {"encoder_layers_for_audio", 32},
          {"encoder_attention_heads_for_audio", 20},
          {"encoder_ffn_dim_for_audio", 5120},
          {"num_mel_bins_for_audio", 128},
          {"downsample_hidden_size_for_audio", 480},
          {"output_dim_for_audio", 2048},
          {"n_window_for_audio", 50}};
}

Json hybrid_keys(const Release& release) {
  return {{"head_dim", 256},
          {"partial_rotary_factor", 0.25},
          {"shared_experts", 1},
          {"num_experts_per_tok", release.experts == 256 ? 8 : 10},
          {"inhomogeneous_layer_cycle_interval", 4},
          {"gdn_conv_kernel_dim", 4},
          {"gdn_key_head_dim", 128},
          {"gdn_value_head_dim", 128},
          {"gdn_num_key_heads", 16},
          {"gdn_num_value_heads", release.width / 64}};
}

/// Its file leaves `use_multimodal` to the command line.
Json qwen35_keys(const Release& release) {
  Json keys = vision_keys(release);
  keys.erase("use_multimodal");
  keys.update(
      {{"vocab_size", 248320}, {"mrope_section", {11, 11, 10}}, {"deepstack_visual_indexes_for_vit", Json::array()}});
  return keys;
}

Json& thinker_of(Json& config) { return config.contains("thinker_config") ? config["thinker_config"] : config; }

/// Null if the model has no such part.
Json* section_of(Json& config, Section section) {
  Json& thinker = thinker_of(config);
  if (section == Section::kThinker) return &thinker;
  if (section == Section::kText) return &text_config_of(config);
  if (section == Section::kRope) {
    Json& text = text_config_of(config);
    return &text[text.contains("rope_scaling") && text["rope_scaling"].is_object() ? "rope_scaling"
                                                                                   : "rope_parameters"];
  }
  const char* name = section == Section::kVision ? "vision_config" : "audio_config";
  return thinker.contains(name) ? &thinker[name] : nullptr;
}

}  // namespace

NamedModel NamedModel::find(const std::string& name) {
  const Release* release = std::ranges::find(kReleases, name, &Release::name);
  if (release == std::end(kReleases)) {
    std::vector<std::string_view> names;
    for (const Release& known : kReleases) names.push_back(known.name);
    refuse("model_name is {}, which foveal cannot run; use one of {}", name, fmt::join(names, ", "));
  }
  NamedModel model{fmt::format("Qwen/{}", release->repository), "qwen3", decoder_keys(*release)};
  const bool is_qwen35 = name.starts_with("qwen3.5");
  if (is_qwen35 || name.starts_with("qwen3-next")) {
    model.type = is_qwen35 ? "qwen3_5_moe" : "qwen3_next";
    model.keys.update(hybrid_keys(*release));
    model.keys["decoder_block"] = is_qwen35 ? "qwen3_5" : "qwen3_next";
    if (is_qwen35) model.keys.update(qwen35_keys(*release));
    return model;
  }
  const bool is_omni = name.starts_with("qwen3-omni");
  if (is_omni || name.starts_with("qwen3-vl")) {
    model.type += is_omni ? "_omni" : "_vl";
    model.keys.update(vision_keys(*release));
  }
  if (is_omni) model.keys.update(omni_keys());
  if (release->experts > 0) model.type += "_moe";
  return model;
}

std::vector<std::string> shape_keys() {
  std::vector<std::string> keys = {"decoder_block", "use_mrope", "normalize_embedding_logits"};
  for (const ShapeKey& shape : kShapeKeys) keys.emplace_back(shape.key);
  return keys;
}

Json blank_config(const std::string& type) {
  const int end_of_turn = type == "qwen3_5_moe" ? 248046 : 151645;
  Json config = {{"model_type", type}, {"eos_token_id", end_of_turn}};
  if (type == "qwen3" || type == "qwen3_moe" || type == "qwen3_next") return config;
  const Json parts = {{"text_config", Json::object()}, {"vision_config", Json::object()}};
  if (type != "qwen3_omni_moe") {
    config.update(parts);
    return config;
  }
  config["thinker_config"] = parts;
  config["thinker_config"]["audio_config"]["n_window_infer"] = 800;
  return config;
}

void apply_shape(const Json& keys, Json& config) {
  for (const auto& [key, section, field] : kShapeKeys) {
    if (Json* place = keys.contains(key) ? section_of(config, section) : nullptr) (*place)[field] = keys[key];
  }
  if (keys.contains("logits_via_embedding")) config["tie_word_embeddings"] = keys["logits_via_embedding"];
}

Json& text_config_of(Json& config) {
  Json& thinker = thinker_of(config);
  return thinker.contains("text_config") ? thinker["text_config"] : thinker;
}

}  // namespace foveal::maxtext
