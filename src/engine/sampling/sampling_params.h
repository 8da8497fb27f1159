#pragma once

#include <vector>

#include "base/settings.h"
#include "foveal/request.h"
#include "runtime/generation_config.h"

namespace foveal {

/// How to choose a token, with nothing left open. The defaults change nothing.
struct SamplingParams {
  /// With what is asked for in place of these. Refuses values that are out of range.
  SamplingParams with(const Sampling& asked) const;

  float temperature = 1;
  float top_p = 1;
  int top_k = 0;
  float min_p = 0;
  float presence_penalty = 0;
  float frequency_penalty = 0;
  float repetition_penalty = 1;
  std::map<TokenId, float> logit_bias;
};

/// The one that is asked for, or else a new one.
std::uint64_t seed_of(const Sampling& asked);

/// What a model's generation_config.json asks for.
class GenerationDefaults {
 public:
  explicit GenerationDefaults(const GenerationConfig& config);

  /// Fills in what the request leaves open, and refuses values that are out of range.
  SamplingParams resolve(const Sampling& asked) const;

  const std::vector<TokenId>& end_tokens() const { return end_tokens_; }

 private:
  SamplingParams rules_;
  bool samples_ = false;
  std::vector<TokenId> end_tokens_;
};

}  // namespace foveal
