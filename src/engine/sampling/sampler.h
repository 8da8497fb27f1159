#pragma once

#include <cstdint>
#include <random>
#include <span>
#include <unordered_map>
#include <vector>

#include "engine/sampling/sampling_params.h"

namespace foveal {

struct ScoredToken {
  TokenId id;
  float score;
};

/// Throws if a logit is NaN or infinite.
void check_finite(std::span<const float> logits);

/// A logit less this is a log-probability.
double log_total_of(std::span<const float> logits);

/// The `count` likeliest tokens and their logits, best first.
std::vector<ScoredToken> likeliest(std::span<const float> logits, int count);

/// Chooses one request's tokens. As in transformers, the order is bias, penalties, temperature, top-k, top-p and min-p.
class Sampler {
 public:
  Sampler(SamplingParams params, std::uint64_t seed, std::span<const TokenId> prompt);

  /// Overwrites the logits, and counts the token as generated.
  TokenId next(std::span<float> logits);

 private:
  void penalize(std::span<float> logits) const;
  void keep_top_p();
  TokenId draw(std::span<const float> logits);

  SamplingParams params_;
  std::mt19937_64 random_;
  std::unordered_map<TokenId, int> times_generated_;  ///< The prompt's tokens are here with 0.
  std::vector<ScoredToken> candidates_;
};

}  // namespace foveal
