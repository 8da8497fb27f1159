#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runtime/model_plan.h"
#include "text/tokenizer.h"

namespace foveal {

/// What a model's generation_config.json asks of every answer. Without that file, config.json does.
struct GenerationConfig {
  /// Adds a notice for the fields that would change the answer and that foveal does not have.
  GenerationConfig(const ModelPlan& plan, const Tokenizer& tokenizer, std::vector<std::string>& notices);

  bool do_sample = false;
  Sampling sampling;  ///< Only the sampler's numbers.
  std::vector<TokenId> end_tokens;
  std::optional<int> max_new_tokens;
};

}  // namespace foveal
