#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "engine/generation_params.h"
#include "engine/sampling/constraint.h"
#include "engine/sampling/sampler.h"

namespace foveal {

struct ChosenToken {
  TokenId id = 0;
  std::optional<TokenScore> score;  ///< Only if the request asks for log-probabilities or scores.
  bool is_end_token = false;
  bool ends_grammar = false;  ///< The grammar allows nothing after it.
};

/// Turns one request's logits into tokens: it masks what the grammar forbids, samples, and takes log-probabilities.
class TokenChooser {
 public:
  /// `constraint` is null if the answer is free.
  TokenChooser(const GenerationParams& params, std::unique_ptr<Constraint> constraint, std::span<const TokenId> prompt,
               const Tokenizer& tokenizer);

  /// Overwrites the logits. A `forced` token is chosen whatever they say.
  ChosenToken choose(std::span<float> logits, std::optional<TokenId> forced = {});

  /// Scores a token of the prompt, by the logits that came before it.
  TokenScore score_prompt_token(TokenId token, std::span<const float> logits) const;

  /// Whether the answer would break its grammar if it ended now.
  bool is_grammar_unfinished() const { return constraint_ && constraint_->is_unfinished(); }

 private:
  const GenerationParams& params_;
  const Tokenizer& tokenizer_;
  std::unique_ptr<Constraint> constraint_;
  Sampler sampler_;
  std::vector<float> raw_logits_;  ///< Log-probabilities are the model's own, before any mask or penalty.
};

}  // namespace foveal
