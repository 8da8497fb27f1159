#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/units.h"
#include "engine/sampling/sampler.h"
#include "runtime/model_level/checks.h"

namespace foveal {

struct TokenSampler::Parts {
  Sampler sampler;
  int vocabulary;
  std::vector<float> logits;
};

TokenSampler::TokenSampler(const Sampling& sampling, std::span<const TokenId> prompt, int vocabulary) {
  check_ids("prompt", prompt, vocabulary);
  for (const auto& [id, bias] : sampling.logit_bias) check_ids("logit_bias", {&id, 1}, vocabulary);
  parts_ = std::make_unique<Parts>(Sampler(SamplingParams(sampling), seed_of(sampling), prompt), vocabulary);
}

TokenSampler::TokenSampler(TokenSampler&&) noexcept = default;
TokenSampler& TokenSampler::operator=(TokenSampler&&) noexcept = default;
TokenSampler::~TokenSampler() = default;

TokenId TokenSampler::sample(std::span<const float> logits, std::span<const std::int32_t> allowed) {
  constexpr int kWordBits = 32;
  auto& [sampler, vocabulary, kept] = *parts_;
  if (std::ssize(logits) != vocabulary) refuse("logits has {} values, but must have {}", logits.size(), vocabulary);
  if (const int words = ceil_div(vocabulary, kWordBits); !allowed.empty() && std::ssize(allowed) != words) {
    refuse("allowed has {} words, but must have {}", allowed.size(), words);
  }
  kept.assign(logits.begin(), logits.end());
  if (!std::ranges::all_of(kept, [](float logit) { return logit < INFINITY; })) {
    refuse("logits has NaN or infinite values");
  }
  for (int id = 0; id < vocabulary && !allowed.empty(); ++id) {
    if ((allowed[id / kWordBits] >> id % kWordBits & 1) == 0) kept[id] = -INFINITY;
  }
  if (std::ranges::none_of(kept, [](float logit) { return logit > -INFINITY; })) {
    refuse("logits and allowed rule out every token");
  }
  return sampler.next(kept);
}

}  // namespace foveal
