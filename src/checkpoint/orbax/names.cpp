#include "checkpoint/orbax/names.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <span>

namespace foveal::orbax {
namespace {

using enum Arrangement;

/// A module under both names. `#` is a number, and `leaf` is what MaxText calls its weight.
struct Module {
  std::string_view theirs;
  std::string_view maxtext;
  std::string_view leaf = "kernel";
  Arrangement arrangement = kInputAxisFirst;
};

constexpr Module scale(std::string_view theirs, std::string_view maxtext) {
  return {theirs, maxtext, "scale", kAsStored};
}

constexpr Module kDecoder[] = {
    {"embed_tokens", "token_embedder", "embedding", kAsStored},
    scale("norm", "decoder.decoder_norm"),
};

constexpr Module kLayer[] = {
    scale("input_layernorm", "pre_self_attention_layer_norm"),
    scale("post_attention_layernorm", "post_self_attention_layer_norm"),
    {"self_attn.q_proj", "self_attention.query"},
    {"self_attn.k_proj", "self_attention.key"},
    {"self_attn.v_proj", "self_attention.value"},
    {"self_attn.o_proj", "self_attention.out", "kernel", kOutputAxisLast},
    scale("self_attn.q_norm", "self_attention.query_norm"),
    scale("self_attn.k_norm", "self_attention.key_norm"),
    {"mlp.gate_proj", "mlp.wi_0"},
    {"mlp.up_proj", "mlp.wi_1"},
    {"mlp.down_proj", "mlp.wo"},
    {"mlp.gate", "moe_block.gate"},
    {"mlp.experts.#.gate_proj", "moe_block", "wi_0"},
    {"mlp.experts.#.up_proj", "moe_block", "wi_1"},
    {"mlp.experts.#.down_proj", "moe_block", "wo"},
};

/// `*` is query, key and value in turn.
constexpr Module kVision[] = {
    {"patch_embed.proj", "Encoder_0.patch_embed.proj", "kernel", kConvolution},
    {"pos_embed", "Encoder_0.pos_embed_interpolate", "pos_embed", kAsStored},
    scale("blocks.#.norm1", "Encoder_0.blocks_#.ln1"),
    scale("blocks.#.norm2", "Encoder_0.blocks_#.ln2"),
    {"blocks.#.attn.qkv", "Encoder_0.blocks_#.attn.attn.*"},
    {"blocks.#.attn.proj", "Encoder_0.blocks_#.attn.attn.out", "kernel", kOutputAxisLast},
    {"blocks.#.mlp.linear_fc1", "Encoder_0.blocks_#.mlp"},
    {"blocks.#.mlp.linear_fc2", "Encoder_0.blocks_#.mlp_out"},
    // Qwen3-VL's mergers, then Omni's.
    scale("deepstack_merger_list.#.norm", "Encoder_0.merger_#.ln_q"),
    {"deepstack_merger_list.#.linear_fc1", "Encoder_0.merger_#.mlp_0"},
    {"deepstack_merger_list.#.linear_fc2", "Encoder_0.merger_#.mlp_2"},
    scale("merger.norm", "Projector_0.merger.ln_q"),
    {"merger.linear_fc1", "Projector_0.merger.mlp_0"},
    {"merger.linear_fc2", "Projector_0.merger.mlp_2"},
    scale("merger_list.#.ln_q", "Encoder_0.merger_#.ln_q"),
    {"merger_list.#.mlp.0", "Encoder_0.merger_#.mlp_0"},
    {"merger_list.#.mlp.2", "Encoder_0.merger_#.mlp_2"},
    scale("merger.ln_q", "Projector_0.merger.ln_q"),
    {"merger.mlp.0", "Projector_0.merger.mlp_0"},
    {"merger.mlp.2", "Projector_0.merger.mlp_2"},
};

constexpr Module kAudio[] = {
    {"conv2d#", "Encoder_0.conv2d#", "kernel", kConvolution},
    {"conv_out", "Encoder_0.conv_out"},
    scale("layers.#.self_attn_layer_norm", "Encoder_0.layers_#.input_layer_norm"),
    scale("layers.#.final_layer_norm", "Encoder_0.layers_#.post_attention_layer_norm"),
    {"layers.#.self_attn.q_proj", "Encoder_0.layers_#.self_attention_audio.query"},
    {"layers.#.self_attn.k_proj", "Encoder_0.layers_#.self_attention_audio.key"},
    {"layers.#.self_attn.v_proj", "Encoder_0.layers_#.self_attention_audio.value"},
    {"layers.#.self_attn.out_proj", "Encoder_0.layers_#.self_attention_audio.out", "kernel", kOutputAxisLast},
    {"layers.#.fc1", "Encoder_0.layers_#.AudioMLP.wi"},
    {"layers.#.fc2", "Encoder_0.layers_#.AudioMLP.wo"},
    scale("ln_post", "Encoder_0.layernorm_post"),
    {"proj#", "Projector_0.proj#"},
};

constexpr Module kHead[] = {{"lm_head", "decoder.logits_dense"}};

/// Modules under both prefixes.
struct Section {
  std::string_view theirs;
  std::string_view maxtext;
  std::span<const Module> modules;
};

constexpr Section kSections[] = {
    {"", "", kHead},
    {"thinker.", "", kHead},
    {"model.", "", kDecoder},
    {"model.language_model.", "", kDecoder},
    {"thinker.model.", "", kDecoder},
    {"model.layers.#.", "", kLayer},
    {"model.language_model.layers.#.", "", kLayer},
    {"thinker.model.layers.#.", "", kLayer},
    {"model.visual.", "vision_encoder.Qwen3VLVision", kVision},
    {"thinker.visual.", "vision_encoder.Qwen3OmniMoeVision", kVision},
    {"thinker.audio_tower.", "audio_encoder.Qwen3OmniAudio", kAudio},
};

/// Takes the pattern from the front of the name, and its number if it has one.
bool take(std::string_view pattern, std::string_view& name, std::optional<int>& number) {
  const std::size_t mark = pattern.find('#');
  if (!name.starts_with(pattern.substr(0, mark))) return false;
  name.remove_prefix(std::min(mark, pattern.size()));
  if (mark == std::string_view::npos) return true;
  const auto [end, error] = std::from_chars(name.data(), name.data() + name.size(), number.emplace());
  name.remove_prefix(end - name.data());
  return error == std::errc() && take(pattern.substr(mark + 1), name, number);
}

std::string replaced(std::string text, char mark, std::string_view with) {
  const std::size_t at = text.find(mark);
  return at == std::string::npos ? text : text.replace(at, 1, with);
}

Origin origin_in(const Section& section, const Module& module, bool is_bias, std::optional<int> layer,
                 std::optional<int> number) {
  Origin origin{.arrangement = is_bias ? kFlat : module.arrangement, .layer = layer};
  if (layer) origin.expert = number;
  if (origin.expert && module.leaf != "wo") origin.half = module.leaf == "wi_0" ? 0 : 1;
  const std::string array =
      replaced(fmt::format("{}{}.{}", section.maxtext, module.maxtext, is_bias ? "bias" : module.leaf), '#',
               std::to_string(number.value_or(0)));
  for (const char* part : {"query", "key", "value"}) {
    origin.arrays.push_back(replaced(array, '*', part));
    if (!module.maxtext.ends_with('*')) break;
  }
  return origin;
}

}  // namespace

std::optional<Origin> origin_of(std::string_view tensor) {
  for (const Section& section : kSections) {
    std::string_view inside = tensor;
    std::optional<int> layer;
    if (!take(section.theirs, inside, layer)) continue;
    for (const Module& module : section.modules) {
      std::string_view leaf = inside;
      std::optional<int> number;
      if (!take(module.theirs, leaf, number) || (leaf != ".weight" && leaf != ".bias")) continue;
      return origin_in(section, module, leaf == ".bias", layer, number);
    }
  }
  return {};
}

std::string plain_name(const std::vector<std::string>& path) {
  auto first = std::ranges::find_if(
      path, [](const std::string& key) { return key != "params" && key != "base" && key != "model"; });
  const auto end = !path.empty() && path.back() == "value" ? path.end() - 1 : path.end();
  if (first >= end || *first == "opt_state" || *first == "optimizer" || *first == "step") return "";
  std::string name = *first++;
  for (; first != end; ++first) {
    const bool is_number = first->find_first_not_of("0123456789") == std::string::npos;
    name += (is_number ? "_" : ".") + *first;
  }
  return name;
}

}  // namespace foveal::orbax
