#include "checkpoint/adapters/lora_config.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <sstream>

#include "base/ascii.h"
#include "base/error.h"
#include "platform/json_file.h"

namespace foveal {
namespace {

constexpr int kUsualRank = 8;
constexpr double kUsualAlpha = 8;
constexpr int kMostRank = 1 << 16;

bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

/// PEFT names each variant of LoRA `use_...` or `..._config`, so one that is newer than foveal is refused too.
bool is_unmergeable_variant(const std::string& field) {
  if (is_among(field, {"alora_invocation_tokens", "layer_replication"})) return true;
  // The configs here shape only the training, or an initialisation that `init_lora_weights` names.
  return (field.starts_with("use_") || field.ends_with("_config")) &&
         !is_among(field, {"use_dora", "use_rslora", "astra_config", "corda_config", "eva_config", "loftq_config",
                           "lora_ga_config", "megatron_config", "runtime_config", "velora_config"});
}

void refuse_unmergeable(const Settings& config) {
  if (config.has("lora_parameters") || config.has("fine_tune_type")) {
    refuse("{} describes an MLX adapter, and foveal reads only PEFT's; fuse it into its model with mlx_lm.fuse",
           config.file());
  }
  if (const auto type = config.get<std::string>("peft_type"); lowercase(type) != "lora") {
    refuse("{} has the peft_type {}, and foveal merges only LORA; run the model that PEFT's merge_and_unload gives",
           config.file(), type);
  }
  if (const auto task = config.get<std::string>("task_type", "");
      is_among(task, {"SEQ_CLS", "TOKEN_CLS", "QUESTION_ANS"})) {
    refuse("{} has the task_type {}, whose head foveal lacks; use an adapter that generates or embeds", config.file(),
           task);
  }
  for (const auto& [field, value] : config.json().items()) {
    if (is_unmergeable_variant(field) && !value.empty() && value != false) {
      refuse("{} sets {}, which foveal cannot merge into the weights; use a LoRA, rsLoRA or DoRA adapter",
             config.file(), field);
    }
  }
  if (const Json start = config.json().value("init_lora_weights", Json());
      start.is_string() &&
      !is_among(lowercase(start.get<std::string>()), {"gaussian", "eva", "orthogonal", "mica", "nora"})) {
    refuse(
        "{} has init_lora_weights {}, which changes the base model's weights; convert the adapter with PEFT's "
        "path_initial_model_for_weight_conversion, or name the changed model and set init_lora_weights to true",
        config.file(), start.dump());
  }
}

bool ends_with_name(const std::string& name, const std::string& end) { return ("." + name).ends_with("." + end); }

}  // namespace

LoraConfig::LoraConfig(const std::filesystem::path& file) : fields_(read_settings(file)) {
  refuse_unmergeable(fields_);
  ranks_ = read_patterns("rank_pattern", true);
  alphas_ = read_patterns("alpha_pattern", false);
}

std::vector<LoraConfig::Pattern> LoraConfig::read_patterns(const char* field, bool are_ranks) const {
  if (!fields_.has(field)) return {};
  const Settings section = fields_.section(field);
  std::vector<Pattern> patterns;
  for (const auto& [pattern, value] : section.json().items()) {
    patterns.push_back({NamePattern::at_end(pattern, fields_.file()),
                        are_ranks ? section.count(pattern, kMostRank) : section.get<double>(pattern)});
  }
  return patterns;
}

double LoraConfig::value_of(const std::string& target, const std::vector<Pattern>& patterns, double usual) {
  const auto first =
      std::ranges::find_if(patterns, [&](const Pattern& pattern) { return pattern.targets.matches(target); });
  return first == patterns.end() ? usual : first->value;
}

int LoraConfig::rank_of(const std::string& target) const {
  return static_cast<int>(value_of(target, ranks_, fields_.count("r", kMostRank, kUsualRank)));
}

float LoraConfig::scale_of(const std::string& target) const {
  const double alpha = value_of(target, alphas_, fields_.get("lora_alpha", kUsualAlpha));
  const double rank = rank_of(target);
  return static_cast<float>(alpha / (fields_.get("use_rslora", false) ? std::sqrt(rank) : rank));
}

bool LoraConfig::targets_parameter(const std::string& parameter) const {
  return std::ranges::any_of(fields_.get<std::vector<std::string>>("target_parameters", {}),
                             [&](const std::string& end) { return ends_with_name(parameter, end); });
}

bool LoraConfig::trains_copy_of(const std::string& module) const {
  return std::ranges::any_of(fields_.get<std::vector<std::string>>("modules_to_save", {}),
                             [&](const std::string& end) { return module.ends_with(end); });
}

std::vector<int> LoraConfig::trainable_tokens_of(const std::string& module) const {
  constexpr const char* kField = "trainable_token_indices";
  if (!fields_.has(kField) || !fields_.json().at(kField).is_object()) return fields_.get<std::vector<int>>(kField);
  const Settings by_module = fields_.section(kField);
  for (const auto& [end, tokens] : by_module.json().items()) {
    if (module.ends_with(end)) return by_module.get<std::vector<int>>(end);
  }
  by_module.refuse_field(module, "present");
}

bool LoraConfig::may_swap_expert_factors() const {
  std::istringstream text(fields_.get<std::string>("peft_version", ""));
  std::array<int, 3> version{};
  for (int& number : version) (text >> number).ignore();
  return version < std::array{0, 19, 1};
}

}  // namespace foveal
