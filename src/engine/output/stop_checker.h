#pragma once

#include <optional>
#include <span>
#include <string>

#include "engine/generation_params.h"
#include "engine/output/repetition_detector.h"

namespace foveal {

/// Cuts an answer short that the model has not ended: at a loop, at `max_tokens`, or where it fills the context.
class StopChecker {
 public:
  struct Stop {
    FinishReason reason;
    std::string notice;  ///< Empty where the request itself set the limit.
  };

  StopChecker(const GenerationParams& params, int prompt_tokens, const Tokenizer& tokenizer)
      : params_(params), prompt_tokens_(prompt_tokens), tokenizer_(tokenizer) {}

  /// Call it after each token, with all of the answer's tokens so far.
  std::optional<Stop> check(std::span<const TokenId> tokens);

 private:
  const GenerationParams& params_;
  int prompt_tokens_;
  const Tokenizer& tokenizer_;
  RepetitionDetector repetitions_;
};

}  // namespace foveal
