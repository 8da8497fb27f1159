#include "families/qwen3_5/config.h"

#include <limits>

#include "families/config_fields.h"
#include "families/decoder_config.h"
#include "families/qwen3_vl/config.h"
#include "families/rope_config.h"

namespace foveal::qwen3_5 {
namespace {

// The fields of transformers' Qwen3_5TextConfig, Qwen3_5MoeTextConfig and Qwen3NextConfig that a config.json may leave
// out: first those that the three share, and then each one's own.
constexpr const char* kTextDefaults = R"({
    "num_attention_heads": 16, "head_dim": 256, "max_position_embeddings": 32768, "rope_theta": 10000,
    "full_attention_interval": 4, "linear_conv_kernel_dim": 4, "linear_key_head_dim": 128, "linear_value_head_dim": 128,
    "linear_num_key_heads": 16, "linear_num_value_heads": 32})";
constexpr const char* kDenseDefaults = R"({
    "vocab_size": 248320, "hidden_size": 4096, "intermediate_size": 12288, "num_hidden_layers": 32,
    "num_key_value_heads": 4})";
constexpr const char* kMoeDefaults = R"({
    "vocab_size": 248320, "hidden_size": 2048, "num_hidden_layers": 40, "num_key_value_heads": 2, "num_experts": 256,
    "num_experts_per_tok": 8, "moe_intermediate_size": 512, "shared_expert_intermediate_size": 512})";
constexpr const char* kNextDefaults = R"({
    "vocab_size": 151936, "hidden_size": 2048, "intermediate_size": 5632, "num_hidden_layers": 48,
    "num_key_value_heads": 2, "num_experts": 512, "num_experts_per_tok": 10, "moe_intermediate_size": 512,
    "shared_expert_intermediate_size": 512, "norm_topk_prob": true})";
constexpr const char* kDefaults = R"({"image_token_id": 248056, "video_token_id": 248057, "text_config": {}})";

std::vector<int> read_recurrent_layers(const Settings& text, int layers) {
  std::vector<int> recurrent;
  const auto types = text.find<std::vector<std::string>>("layer_types");
  if (types && std::ssize(*types) != layers) text.refuse_field("layer_types", "as long as num_hidden_layers");
  for (int layer = 0; layer < layers; ++layer) {
    if (!types) {
      if ((layer + 1) % text.count("full_attention_interval", kMostLayers) != 0) recurrent.push_back(layer);
    } else if ((*types)[layer] == "linear_attention") {
      recurrent.push_back(layer);
    } else if ((*types)[layer] != "full_attention") {
      text.refuse_field("layer_types", R"(a list of "linear_attention" and "full_attention")");
    }
  }
  return recurrent;
}

DeltaNetConfig read_delta_net(const Settings& text, int layers) {
  const DeltaNetConfig net{.shape = {.key_heads = text.count("linear_num_key_heads", kMostHeads),
                                     .value_heads = text.count("linear_num_value_heads", kMostHeads),
                                     .key_size = text.count("linear_key_head_dim", kMaxHeadSize),
                                     .value_size = text.count("linear_value_head_dim", kMaxHeadSize),
                                     .window = text.count("linear_conv_kernel_dim", kMostWindow)},
                           .layers = read_recurrent_layers(text, layers)};
  if (net.shape.value_heads % net.shape.key_heads != 0) {
    text.refuse_field("linear_num_value_heads", "a multiple of linear_num_key_heads");
  }
  if (std::ssize(net.layers) * net.shape.state_values() > std::numeric_limits<int>::max()) {
    text.refuse_field("linear_num_value_heads", "few enough for a sequence's state to stay under 8 GB");
  }
  return net;
}

/// The multi-token prediction head is one more layer with attention. It uses the decoder's embeddings and output head.
DecoderConfig draft_head_of(DecoderConfig head) {
  head.module = "mtp";
  head.layers = 1;
  head.is_draft_head = true;
  if (head.moe) head.moe->dense_layers.clear();
  return head;
}

/// `given` is the part of `config` that describes the decoder.
Architecture read_hybrid(const Settings& config, const Settings& given, const std::string& module) {
  const auto type = config.get<std::string>("model_type");
  const bool is_next = type == "qwen3_next";
  const bool has_experts = is_next || type.starts_with("qwen3_5_moe");
  const char* sizes = has_experts ? kMoeDefaults : kDenseDefaults;
  const Settings text = given.with_defaults(is_next ? kNextDefaults : sizes).with_defaults(kTextDefaults);

  Architecture architecture = read_decoder(config, text,
                                           {.module = module,
                                            .head_norms = true,
                                            .rope_sections = is_next ? std::array<int, 3>{} : std::array{11, 11, 10},
                                            .has_experts = has_experts,
                                            .always_rescales_experts = !is_next});
  DecoderConfig& decoder = architecture.model.decoder;
  decoder.gain_offset = 1;
  decoder.gated_attention = true;
  decoder.rope.channels = static_cast<int>(decoder.head_size * read_rotary_share(text, 0.25));
  if (decoder.rope.channels == 0 || decoder.rope.channels % 2 != 0) {
    text.refuse_field("head_dim", "such that an even number of its channels turn");
  }
  if (decoder.moe) decoder.moe->shared_width = text.count("shared_expert_intermediate_size", kMostMlpWidth);

  architecture.draft_head = draft_head_of(decoder);
  DeltaNetConfig net = read_delta_net(text, decoder.layers);
  if (!net.layers.empty()) decoder.delta_net = std::move(net);
  return architecture;
}

}  // namespace

Architecture read_config(const Settings& given) {
  const Settings config = given.with_defaults(kDefaults).with_defaults(qwen3_vl::kVisionDefaults);
  Architecture architecture = read_hybrid(config, config.section("text_config"), "model.language_model");
  qwen3_vl::MergerNames without_deepstack = qwen3_vl::kMergers;
  without_deepstack.list = nullptr;
  qwen3_vl::add_tower(architecture, "model.visual", without_deepstack);
  return architecture;
}

Architecture read_text_config(const Settings& given) { return read_hybrid(given, given, "model"); }

}  // namespace foveal::qwen3_5
