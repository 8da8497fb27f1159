#include "checkpoint/adapters/parameter_names.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace foveal {
namespace {

std::vector<std::string_view> words_of(std::string_view name) {
  std::vector<std::string_view> words;
  for (std::size_t start = 0; start < name.size(); start += words.back().size() + 1) {
    words.push_back(name.substr(start, name.find('.', start) - start));
  }
  return words;
}

}  // namespace

std::string without_words(std::string_view name, const std::vector<std::string>& words) {
  std::vector<std::string_view> kept = words_of(name);
  std::erase_if(kept, [&](std::string_view word) { return std::ranges::find(words, word) != words.end(); });
  return fmt::format("{}", fmt::join(kept, "."));
}

// The first three are from transformers, and the rest from PEFT, torch.compile and distributed training.
ParameterKeys::ParameterKeys(const std::vector<PrefixAlias>& aliases)
    : wrappers_{"model",     "language_model", "text_model",           "base_model",
                "_orig_mod", "module",         "_fsdp_wrapped_module", "_checkpoint_wrapped_module"} {
  for (const PrefixAlias& alias : aliases) {
    if (!alias.stored.empty()) continue;
    for (const std::string_view word : words_of(alias.usual)) wrappers_.emplace_back(word);
  }
}

bool has_row_for_each_token(const std::string& parameter) {
  return parameter.ends_with(kEmbeddingKey) || parameter.ends_with(kHeadKey);
}

std::string fused_name_of(const std::string& matrix) {
  const std::size_t found = matrix.rfind(".experts.");
  if (found == std::string::npos) return matrix;
  return matrix.substr(0, found) + ".experts" + (matrix.ends_with(".down_proj.weight") ? kFusedDown : kFusedGateUp);
}

std::vector<std::string> matrices_of_expert(const std::string& parameter, int expert) {
  const std::string module = parameter.substr(0, parameter.rfind('.'));
  if (!module.ends_with(".experts")) return {};
  const auto named = [&](const char* projection) { return fmt::format("{}.{}.{}.weight", module, expert, projection); };
  if (parameter.ends_with(kFusedGateUp)) return {named("gate_proj"), named("up_proj")};
  if (parameter.ends_with(kFusedDown)) return {named("down_proj")};
  return {};
}

}  // namespace foveal
