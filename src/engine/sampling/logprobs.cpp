#include "engine/sampling/logprobs.h"

#include "engine/sampling/sampler.h"

namespace foveal {

TokenScore score_token(TokenId token, std::span<const float> logits, int top, const Tokenizer& tokenizer) {
  const double log_total = log_total_of(logits);
  const auto logprob_of = [&](TokenId id) {
    return TokenLogprob{id, std::string(tokenizer.bytes(id)), static_cast<float>(logits[id] - log_total)};
  };
  TokenScore score{logprob_of(token)};
  for (const ScoredToken& likely : likeliest(logits, top)) score.likeliest.push_back(logprob_of(likely.id));
  return score;
}

}  // namespace foveal
