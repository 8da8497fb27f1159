#include "checkpoint/orbax/names.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <span>

namespace foveal::orbax {
namespace {

using enum Arrangement;

// A damaged array can claim any number of layers or experts. No model has as many as these.
constexpr int kMostNumbered = 4096;
constexpr std::size_t kMostListed = 1 << 20;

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

constexpr Module kHead[] = {{"lm_head", "decoder.logits_dense"}};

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

/// Calls `look` with each number in place of the pattern's `#`, for as long as that adds to `found`. Some modules count
/// from 1.
template <class Look>
void count_up(const std::string& pattern, const std::vector<std::string>& found, const Look& look) {
  for (int number = 0; number <= kMostNumbered; ++number) {
    const std::size_t before = found.size();
    look(replaced(pattern, '#', std::to_string(number)));
    if (pattern.find('#') == std::string::npos || (number > 0 && found.size() == before)) return;
    if (found.size() > kMostListed) return;
  }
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

std::span<const Module> usual_layer() { return kLayer; }

Names decoder_names(const std::string& decoder, const std::string& above_head, std::span<const Module> layer) {
  return {{above_head, "", kHead}, {decoder, "", kDecoder}, {decoder + "layers.#.", "", layer}};
}

std::vector<std::string> list_tensors(const Names& names, const std::function<bool(const std::string&)>& has) {
  std::vector<std::string> found;
  for (const Section& section : names) {
    count_up(section.theirs, found, [&](const std::string& prefix) {
      for (const Module& module : section.modules) {
        count_up(std::string(module.theirs), found, [&](const std::string& name) {
          for (const std::string_view leaf : {module.their_leaf, std::string_view(".bias")}) {
            const std::string tensor = fmt::format("{}{}{}", prefix, name, leaf);
            if (has(tensor)) found.push_back(tensor);
          }
        });
      }
    });
  }
  return found;
}

std::optional<Origin> origin_of(const Names& names, std::string_view tensor) {
  for (const Section& section : names) {
    std::string_view inside = tensor;
    std::optional<int> layer;
    if (!take(section.theirs, inside, layer)) continue;
    for (const Module& module : section.modules) {
      std::string_view leaf = inside;
      std::optional<int> number;
      if (!take(module.theirs, leaf, number) || (leaf != module.their_leaf && leaf != ".bias")) continue;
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
