#include "engine/sampling/token_chooser.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "engine/sampling/logprobs.h"

namespace foveal {

TokenChooser::TokenChooser(const GenerationParams& params, std::unique_ptr<Constraint> constraint,
                           std::span<const TokenId> prompt, const Tokenizer& tokenizer)
    : params_(params),
      tokenizer_(tokenizer),
      constraint_(std::move(constraint)),
      sampler_(params.sampling, params.seed, prompt) {}

ChosenToken TokenChooser::choose(std::span<float> logits, std::optional<TokenId> forced) {
  check_finite(logits);
  const bool is_scored = params_.scores || params_.logprobs > 0;
  if (is_scored) raw_logits_.assign(logits.begin(), logits.end());
  if (constraint_) constraint_->mask(logits);
  if (params_.banned_token) logits[*params_.banned_token] = -INFINITY;
  if (forced) {
    std::ranges::fill(logits, -INFINITY);
    logits[*forced] = 0;
  }

  ChosenToken token{.id = sampler_.next(logits)};
  if (is_scored) token.score = score_token(token.id, raw_logits_, params_.logprobs, tokenizer_);
  token.is_end_token = std::ranges::count(params_.end_tokens, token.id) > 0;
  if (constraint_ && !token.is_end_token) {
    constraint_->accept(token.id);
    token.ends_grammar = constraint_->is_over();
  }
  return token;
}

TokenScore TokenChooser::score_prompt_token(TokenId token, std::span<const float> logits) const {
  check_finite(logits);
  return score_token(token, logits, params_.logprobs, tokenizer_);
}

}  // namespace foveal
