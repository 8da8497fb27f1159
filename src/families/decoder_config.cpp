#include "families/decoder_config.h"

#include <fmt/format.h>

#include <algorithm>

#include "families/config_fields.h"
#include "families/rope_config.h"

namespace foveal {
namespace {

constexpr int kMostExperts = 4096;
constexpr int kMostExpertsInAll = 1 << 17;
constexpr int kMostExpertRows = 1 << 28;
constexpr int kMostVocabulary = 1 << 21;

Bias bias_if(bool is_on) { return is_on ? Bias::kYes : Bias::kNo; }

/// Empty if no layer has experts.
std::optional<MoeConfig> read_experts(const Settings& text, int layers, const DecoderTraits& traits) {
  const std::string_view key = key_or_alias(text, "num_experts", "num_local_experts");
  if (text.get<int>(key) == 0) return {};
  MoeConfig moe{.experts = text.count(key, std::min(kMostExperts, kMostExpertsInAll / layers)),
                .rescale = traits.always_rescales_experts || text.get("norm_topk_prob", false)};
  moe.chosen = text.count("num_experts_per_tok", moe.experts);
  moe.expert_width = text.count("moe_intermediate_size", std::min(kMostMlpWidth, kMostExpertRows / moe.experts));

  const int step = text.count("decoder_sparse_step", kMostLayers, 1);
  const auto listed = text.get<std::vector<int>>("mlp_only_layers", {});
  for (int layer = 0; layer < layers; ++layer) {
    if ((layer + 1) % step != 0 || std::ranges::count(listed, layer) > 0) moe.dense_layers.push_back(layer);
  }
  if (std::ssize(moe.dense_layers) == layers) return {};
  return moe;
}

bool has_sliding_layer(const Settings& text, int layers, const DecoderTraits& traits) {
  if (!text.get("use_sliding_window", false) || !text.has("sliding_window")) return false;
  // In transformers only a dense model chooses its layers. One with experts slides in all.
  if (traits.has_experts) return true;
  const auto types = text.find<std::vector<std::string>>("layer_types");
  return types ? std::ranges::count(*types, "sliding_attention") > 0 : text.get("max_window_layers", 0) < layers;
}

/// foveal's attention sees every earlier token, which gives the same answer until the window would start to slide.
void keep_within_window(const Settings& text, const DecoderTraits& traits, Architecture& architecture) {
  DecoderConfig& decoder = architecture.model.decoder;
  if (!has_sliding_layer(text, decoder.layers, traits)) return;
  const int window = text.count("sliding_window", kMostContext);
  if (window >= decoder.context) return;
  decoder.context = window;
  architecture.notices.push_back(fmt::format(
      "{} asks for a sliding window, which foveal does not have, so the context is limited to its {} tokens",
      text.file(), window));
}

}  // namespace

Architecture read_decoder(const Settings& config, const Settings& text, const DecoderTraits& traits) {
  if (text.get<std::string>("hidden_act", "") != "swish") require(text, "hidden_act", "silu");
  Architecture architecture{.config = config};
  DecoderConfig& decoder = architecture.model.decoder;

  decoder.module = traits.module;
  decoder.embedding_module = traits.module + ".embed_tokens";
  decoder.head_module = traits.head_module;
  decoder.tied = config.get("tie_word_embeddings", text.get("tie_word_embeddings", false));
  decoder.vocabulary = text.count("vocab_size", kMostVocabulary);

  decoder.layers = text.count("num_hidden_layers", kMostLayers);
  decoder.width = text.count("hidden_size", kMostWidth);
  decoder.epsilon = static_cast<float>(read_positive(text, "rms_norm_eps", 1e-6));

  decoder.heads = text.count("num_attention_heads", kMostHeads);
  decoder.kv_heads = text.count("num_key_value_heads", kMostHeads, decoder.heads);
  if (decoder.heads % decoder.kv_heads != 0) text.refuse_field("num_key_value_heads", "a divisor of the heads");
  decoder.head_size = text.count("head_dim", kMaxHeadSize, decoder.width / decoder.heads);
  if (decoder.head_size % 2 != 0) text.refuse_field("head_dim", "even");
  decoder.head_norms = traits.head_norms;
  decoder.attention_bias = bias_if(text.get("attention_bias", false));

  if (traits.has_experts) decoder.moe = read_experts(text, decoder.layers, traits);
  const bool has_only_experts = decoder.moe && decoder.moe->dense_layers.empty();
  decoder.mlp_width = has_only_experts ? decoder.moe->expert_width : text.count("intermediate_size", kMostMlpWidth);
  decoder.mlp_bias = bias_if(traits.may_have_mlp_bias && text.get("mlp_bias", false));

  decoder.context = text.count("max_position_embeddings", kMostContext);
  decoder.rope = read_rope(text, traits.rope_sections, architecture.notices);
  decoder.context = scaled_context(decoder.rope.scaling, decoder.context);
  if (traits.may_slide_window) keep_within_window(text, traits, architecture);

  architecture.end_tokens = (config.has("eos_token_id") ? config : text).get<std::vector<int>>("eos_token_id", {});
  return architecture;
}

}  // namespace foveal
