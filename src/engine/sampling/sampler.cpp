#include "engine/sampling/sampler.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"

namespace foveal {
namespace {

bool better(const ScoredToken& a, const ScoredToken& b) { return a.score != b.score ? a.score > b.score : a.id < b.id; }

/// The compiler vectorises a loop over a whole number of these.
constexpr int kStretch = 64;

template <class Predicate>
bool is_any(const float* stretch, Predicate holds) {
  int found = 0;
  for (int i = 0; i < kStretch; ++i) found |= holds(stretch[i]) ? -1 : 0;
  return found != 0;
}

/// One pass, in which nearly every logit is only compared with the worst one kept.
void select_best(std::span<const float> logits, int count, std::vector<ScoredToken>& best) {
  best.clear();
  TokenId id = 0;
  for (; id < std::min<std::ptrdiff_t>(count, std::ssize(logits)); ++id) best.push_back({id, logits[id]});
  std::ranges::make_heap(best, better);
  for (float worst = best.front().score; id < std::ssize(logits); ++id) {
    const auto is_better = [worst](float logit) { return logit > worst; };
    while (id % kStretch == 0 && id + kStretch < std::ssize(logits) && !is_any(&logits[id], is_better)) id += kStretch;
    if (!is_better(logits[id])) continue;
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
  const auto is_bad = [](float logit) { return !(std::abs(logit) < INFINITY); };
  while (logits.size() >= kStretch && !is_any(logits.data(), is_bad)) logits = logits.subspan(kStretch);
  if (std::ranges::none_of(logits, is_bad)) return;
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

Sampler::Sampler(SamplingParams params, std::uint64_t seed, std::span<const TokenId> prompt)
    : params_(std::move(params)), random_(seed) {
  if (params_[&Sampling::repetition_penalty] == 1) return;
  for (const TokenId id : prompt) times_generated_[id] = 0;
}

TokenId Sampler::next(std::span<float> logits) {
  penalize(logits);
  const TokenId id = draw(logits);
  ++times_generated_[id];
  return id;
}

void Sampler::penalize(std::span<float> logits) const {
  const float repetition = params_[&Sampling::repetition_penalty];
  const float presence = params_[&Sampling::presence_penalty];
  const float frequency = params_[&Sampling::frequency_penalty];
  for (const auto& [id, bias] : params_[&Sampling::logit_bias]) logits[id] += bias;
  for (const auto& [id, times] : times_generated_) {
    float& logit = logits[id];
    logit = logit < 0 ? logit * repetition : logit / repetition;
    if (times > 0) logit -= presence + frequency * static_cast<float>(times);
  }
}

/// Takes from a heap, since the nucleus is usually a tiny part of the vocabulary.
void Sampler::keep_top_p() {
  const auto worse = [](const ScoredToken& a, const ScoredToken& b) { return better(b, a); };
  double missing = params_[&Sampling::top_p] * total_of(candidates_);
  std::ranges::make_heap(candidates_, worse);
  auto kept = candidates_.end();
  do {
    std::pop_heap(candidates_.begin(), kept--, worse);
    missing -= kept->score;
  } while (missing > 0 && kept != candidates_.begin());
  candidates_.erase(candidates_.begin(), kept);
}

TokenId Sampler::draw(std::span<const float> logits) {
  const float temperature = params_[&Sampling::temperature];
  const int top_k = params_[&Sampling::top_k];
  const bool keeps_all = top_k <= 0 || top_k >= std::ssize(logits);
  select_best(logits, temperature == 0 || keeps_all ? 1 : top_k, candidates_);
  const ScoredToken best = candidates_.front();
  if (temperature == 0) return best.id;
  if (keeps_all) {
    candidates_.clear();
    for (TokenId id = 0; id < std::ssize(logits); ++id) candidates_.push_back({id, logits[id]});
  }

  // From here a score is a probability, relative to the best token's.
  for (ScoredToken& candidate : candidates_) candidate.score = std::exp((candidate.score - best.score) / temperature);
  if (params_[&Sampling::top_p] < 1) keep_top_p();
  const float min_p = params_[&Sampling::min_p];
  std::erase_if(candidates_, [&](const ScoredToken& candidate) { return candidate.score < min_p; });

  // The standard fixes the generator's output but not a distribution's, and a seed should mean the same everywhere.
  double left = static_cast<double>(random_() >> 11) * 0x1p-53 * total_of(candidates_);
  for (const ScoredToken& candidate : candidates_) {
    left -= candidate.score;
    if (left < 0) return candidate.id;
  }
  return best.id;
}

}  // namespace foveal
