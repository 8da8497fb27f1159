#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "base/settings.h"
#include "checkpoint/name_pattern.h"

namespace foveal {

/// An adapter_config.json. Modules and parameters are named as in the model that PEFT wrapped.
class LoraConfig {
 public:
  /// Refuses by name whatever cannot be merged into the base model.
  explicit LoraConfig(const std::filesystem::path& file);

  const Settings& fields() const { return fields_; }

  int rank_of(const std::string& target) const;
  /// What the product of the target's two factors is multiplied by.
  float scale_of(const std::string& target) const;

  /// Whether `target_parameters` names it.
  bool targets_parameter(const std::string& parameter) const;
  /// Whether `modules_to_save` names it, so that PEFT trained a copy of it.
  bool trains_copy_of(const std::string& module) const;
  /// The rows of an embedding that `trainable_token_indices` names.
  std::vector<int> trainable_tokens_of(const std::string& module) const;

  /// Some trainers write a `lora_alpha` of 0 by mistake, which makes every product 0.
  bool has_zero_alpha() const { return alphas_.empty() && fields_.find<double>("lora_alpha") == 0.0; }
  bool uses_dora() const { return fields_.get("use_dora", false); }
  bool keeps_tying() const { return fields_.get("ensure_weight_tying", false); }
  /// Before PEFT 0.19.1, the factors of fused experts followed the layout of transformers, which changed in its 5.0.
  bool may_swap_expert_factors() const;

 private:
  struct Pattern {
    NamePattern targets;
    double value;
  };

  std::vector<Pattern> read_patterns(const char* field, bool are_ranks) const;
  static double value_of(const std::string& target, const std::vector<Pattern>& patterns, double usual);

  Settings fields_;
  std::vector<Pattern> ranks_;
  std::vector<Pattern> alphas_;
};

}  // namespace foveal
