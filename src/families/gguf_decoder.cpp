#include "families/gguf_decoder.h"

#include "base/error.h"
#include "checkpoint/tensor_names.h"
#include "families/config_fields.h"

namespace foveal {
namespace {

/// If the metadata has the key.
void copy_key(const gguf::ModelFile& model, std::string_view key, Json& to, const char* field) {
  if (model.metadata().has(model.key(key))) to[field] = model.metadata().json().at(model.key(key));
}

Json read_gguf_rope(const gguf::ModelFile& model) {
  const Settings& metadata = model.metadata();
  Json rope = {{"rope_theta", metadata.get(model.key("rope.freq_base"), 10000.0)}};
  const double factor =
      metadata.get(model.key("rope.scaling.factor"), metadata.get(model.key("rope.scale_linear"), 0.0));
  // llama.cpp takes a factor without a type to be linear.
  const auto type = metadata.get<std::string>(model.key("rope.scaling.type"), "linear");
  if (type != "none" && (type != "linear" || factor != 0)) rope.update({{"rope_type", type}, {"factor", factor}});
  copy_key(model, "rope.scaling.original_context_length", rope, "original_max_position_embeddings");
  copy_key(model, "rope.scaling.yarn_attn_factor", rope, "attention_factor");
  copy_key(model, "rope.scaling.yarn_beta_fast", rope, "beta_fast");
  copy_key(model, "rope.scaling.yarn_beta_slow", rope, "beta_slow");
  if (const std::string key = model.key("rope.scaling.attn_factor"); metadata.get(key, 1.0) != 1) {
    metadata.refuse_field(key, "1; use the model's safetensors release");
  }

  // Llama 3's scaling is stored as its outcome, which is a divisor for each frequency.
  if (model.has("rope_freqs.weight")) {
    if (rope.contains("rope_type")) gguf::refuse_damaged_file(model.path(), "it scales RoPE in two ways");
    rope.update({{"rope_type", "divisors"}, {"divisors", gguf::read_floats(model, "rope_freqs.weight")}});
  }
  if (auto sections = metadata.find<std::vector<int>>(model.key("rope.dimension_sections"))) {
    // llama.cpp has a fourth axis, which no model uses.
    if (sections->size() == 4 && sections->back() == 0) sections->pop_back();
    rope["mrope_section"] = *sections;
  }
  return rope;
}

void view_experts(const gguf::ModelFile& model, const std::string& layer, const std::string& block, int width,
                  gguf::Views& views) {
  const std::string expert = fmt::format("{}mlp.experts.{}.", layer, gguf::Views::kAnyExpert);
  for (const std::string part : {"gate", "up", "down"}) {
    gguf::View& view = views.by_name[fmt::format("{}{}_proj.weight", expert, part)];
    view.stored = fmt::format("{}ffn_{}_exps.weight", block, part);
    // The converter can join the first two.
    if (const std::string joined = block + "ffn_gate_up_exps.weight"; part != "down" && model.has(joined)) {
      const int first = part == "gate" ? 0 : width;
      view = {joined, gguf::order_of(width, [&](int row) { return first + row; }), true};
    }
  }
}

}  // namespace

Json read_gguf_decoder(const gguf::ModelFile& model) {
  const Settings& metadata = model.metadata();
  const auto count = [&](std::string_view key, int most, std::optional<int> fallback = {}) {
    return metadata.count(model.key(key), most, fallback);
  };
  if (const std::string key = model.key("attention.causal"); !metadata.get(key, true))
    metadata.refuse_field(key, "true");
  const int width = count("embedding_length", kMostWidth);
  const int heads = count("attention.head_count", kMostHeads);
  const int head_size = count("attention.key_length", kMaxHeadSize, width / heads);
  Json text = {{"vocab_size", model.tensor("token_embd.weight").shape.front()},
               {"tie_word_embeddings", !model.has("output.weight")},
               {"num_hidden_layers", count("block_count", kMostLayers)},
               {"hidden_size", width},
               {"num_attention_heads", heads},
               {"num_key_value_heads", count("attention.head_count_kv", kMostHeads, heads)},
               {"head_dim", head_size},
               {"attention_bias", model.has("blk.0.attn_q.bias")},
               {"mlp_bias", model.has("blk.0.ffn_up.bias")},
               {"rms_norm_eps", metadata.get<double>(model.key("attention.layer_norm_rms_epsilon"))},
               {"max_position_embeddings", count("context_length", kMostContext)},
               {"rope_parameters", read_gguf_rope(model)}};
  if (metadata.get(model.key("expert_count"), 0) == 0) {
    text["intermediate_size"] = count("feed_forward_length", kMostMlpWidth);
    return text;
  }
  if (!metadata.has(model.key("expert_feed_forward_length"))) {
    refuse("{} has experts of a kind that foveal cannot run; use a dense model, or one of Qwen's", model.name());
  }
  text.update({{"num_experts", metadata.get<int>(model.key("expert_count"))},
               {"num_experts_per_tok", metadata.get<int>(model.key("expert_used_count"))},
               {"moe_intermediate_size", count("expert_feed_forward_length", kMostWidth)},
               {"norm_topk_prob", metadata.get(model.key("norm_top_k_prob"), true)}});
  copy_key(model, "expert_shared_feed_forward_length", text, "shared_expert_intermediate_size");
  return text;
}

void require_whole_rope(const gguf::ModelFile& model, const Json& text) {
  const int head_size = text.at("head_dim");
  const std::string key = model.key("rope.dimension_count");
  if (model.metadata().get(key, head_size) != head_size) model.metadata().refuse_field(key, "the size of a head");
}

void view_layer(const gguf::ModelFile& model, const std::string& layer, const std::string& block, const Json& text,
                gguf::Views& views) {
  views.add_modules(layer, block,
                    {{"input_layernorm", "attn_norm"},
                     {"self_attn.q_proj", "attn_q"},
                     {"self_attn.k_proj", "attn_k"},
                     {"self_attn.v_proj", "attn_v"},
                     {"self_attn.q_norm", "attn_q_norm"},
                     {"self_attn.k_norm", "attn_k_norm"},
                     {"self_attn.o_proj", "attn_output"},
                     {"post_attention_layernorm", "ffn_norm"},
                     {"mlp.gate_proj", "ffn_gate"},
                     {"mlp.up_proj", "ffn_up"},
                     {"mlp.down_proj", "ffn_down"},
                     {"mlp.gate", "ffn_gate_inp"}});
  if (text.contains("num_experts")) view_experts(model, layer, block, text.at("moe_intermediate_size"), views);
}

gguf::Views view_decoder(const gguf::ModelFile& model, const Json& text, const std::string& module,
                         const std::string& head) {
  gguf::Views views{.unneeded = {"rope_freqs.weight"}};
  views.add_modules(module, "", {{".embed_tokens", "token_embd"}, {".norm", "output_norm"}});
  views.add_module(head, {"output"});
  views.add_module(std::string(kScoreModule), {"cls.output"});
  for (int layer = 0; layer < text.at("num_hidden_layers"); ++layer) {
    view_layer(model, fmt::format("{}.layers.{}.", module, layer), fmt::format("blk.{}.", layer), text, views);
  }
  return views;
}

Json read_gguf_pixels(const gguf::ModelFile& mmproj) {
  return {{"image_mean", mmproj.metadata().get<std::vector<float>>("clip.vision.image_mean")},
          {"image_std", mmproj.metadata().get<std::vector<float>>("clip.vision.image_std")}};
}

}  // namespace foveal
