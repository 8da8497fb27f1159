#include "engine/sampling/sampler.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"

namespace foveal {
namespace {

bool better(const ScoredToken& a, const ScoredToken& b) { return a.score != b.score ? a.score > b.score : a.id < b.id; }

/// One pass, in which nearly every logit is only compared with the worst one kept.
void select_best(std::span<const float> logits, int count, std::vector<ScoredToken>& best) {
  best.clear();
  TokenId id = 0;
  for (; id < std::min<std::ptrdiff_t>(count, std::ssize(logits)); ++id) best.push_back({id, logits[id]});
  std::ranges::make_heap(best, better);
  for (float worst = best.front().score; id < std::ssize(logits); ++id) {
    if (logits[id] <= worst) continue;
    std::ranges::pop_heap(best, better);
    best.back() = {id, logits[id]};
    std::ranges::push_heap(best, better);
    worst = best.front().score;
  }
  std::ranges::sort_heap(best, better);
}

double total_of(const std::vector<ScoredToken>& candidates) {
  double total = 0;
  for (const ScoredToken& candidate : candidates) total += candidate.score;
  return total;
}

}  // namespace

void check_finite(std::span<const float> logits) {
  if (std::ranges::all_of(logits, [](float logit) { return std::isfinite(logit); })) return;
  fail("the model gave NaN or infinite logits, so its weights are probably damaged; download it again");
}

double log_total_of(std::span<const float> logits) {
  const float peak = std::ranges::max(logits);
  double total = 0;
  for (const float logit : logits) total += std::exp(logit - peak);
  return peak + std::log(total);
}

std::vector<ScoredToken> likeliest(std::span<const float> logits, int count) {
  std::vector<ScoredToken> best;
  if (count > 0) select_best(logits, count, best);
  return best;
}

Sampler::Sampler(const SamplingParams& rules, std::uint64_t seed, std::span<const TokenId> prompt)
    : rules_(rules), random_(seed) {
  if (rules.repetition_penalty == 1) return;
  for (const TokenId id : prompt) times_generated_[id] = 0;
}

TokenId Sampler::next(std::span<float> logits) {
  penalize(logits);
  const TokenId id = draw(logits);
  ++times_generated_[id];
  return id;
}

void Sampler::penalize(std::span<float> logits) const {
  for (const auto& [id, bias] : rules_.logit_bias) logits[id] += bias;
  for (const auto& [id, times] : times_generated_) {
    float& logit = logits[id];
    logit = logit < 0 ? logit * rules_.repetition_penalty : logit / rules_.repetition_penalty;
    if (times > 0) logit -= rules_.presence_penalty + rules_.frequency_penalty * static_cast<float>(times);
  }
}

/// Takes from a heap, since the nucleus is usually a tiny part of the vocabulary.
void Sampler::keep_top_p() {
  const auto worse = [](const ScoredToken& a, const ScoredToken& b) { return better(b, a); };
  double missing = rules_.top_p * total_of(candidates_);
  std::ranges::make_heap(candidates_, worse);
  auto kept = candidates_.end();
  do {
    std::pop_heap(candidates_.begin(), kept--, worse);
    missing -= kept->score;
  } while (missing > 0 && kept != candidates_.begin());
  candidates_.erase(candidates_.begin(), kept);
}

TokenId Sampler::draw(std::span<const float> logits) {
  const bool keeps_all = rules_.top_k == 0 || rules_.top_k >= std::ssize(logits);
  select_best(logits, rules_.temperature == 0 || keeps_all ? 1 : rules_.top_k, candidates_);
  const ScoredToken best = candidates_.front();
  if (rules_.temperature == 0) return best.id;
  if (keeps_all) {
    candidates_.clear();
    for (TokenId id = 0; id < std::ssize(logits); ++id) candidates_.push_back({id, logits[id]});
  }

  // From here a score is a probability, relative to the best token's.
  for (ScoredToken& candidate : candidates_)
    candidate.score = std::exp((candidate.score - best.score) / rules_.temperature);
  if (rules_.top_p < 1) keep_top_p();
  std::erase_if(candidates_, [&](const ScoredToken& candidate) { return candidate.score < rules_.min_p; });

  // The standard fixes the generator's output but not a distribution's, and a seed should mean the same everywhere.
  double left = static_cast<double>(random_() >> 11) * 0x1p-53 * total_of(candidates_);
  for (const ScoredToken& candidate : candidates_) {
    left -= candidate.score;
    if (left < 0) return candidate.id;
  }
  return best.id;
}

}  // namespace foveal
