#include "engine/output/stop_checker.h"

#include <fmt/format.h>

namespace foveal {

std::optional<StopChecker::Stop> StopChecker::check(std::span<const TokenId> tokens) {
  if (params_.stop_loops && repetitions_.is_looping(tokens, tokenizer_)) {
    return Stop{FinishReason::kRepetition, "the answer was stopped, as it kept repeating itself"};
  }
  if (std::ssize(tokens) == params_.max_tokens) {
    if (!params_.is_models_max_tokens) return Stop{FinishReason::kLength};
    return Stop{FinishReason::kLength,
                fmt::format("the answer was cut off at the model's max_new_tokens of {}; set `max_tokens` for more",
                            tokens.size())};
  }
  if (prompt_tokens_ + std::ssize(tokens) < params_.context) return {};
  return Stop{FinishReason::kLength,
              fmt::format("the answer was cut off where it filled the context of {} tokens", params_.context)};
}

}  // namespace foveal
