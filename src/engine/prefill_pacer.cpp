#include "engine/prefill_pacer.h"

#include <algorithm>

namespace foveal {

void PrefillPacer::record(const StepPlan& step, double milliseconds) {
  if (step_ms_ == 0) return;
  int prefilled = 0;
  for (const ScheduledTokens& tokens : step.tokens) prefilled += tokens.count - tokens.guesses > 1 ? tokens.count : 0;
  if (prefilled == 0) quickest_ms_ = std::min(quickest_ms_, milliseconds);
  const double wanted_ms = std::min<double>(step_ms_, std::max(kLeastStepMs, kMostDecodeSteps * quickest_ms_));
  // A short chunk that was done in time says nothing about how long a full one would take.
  if (prefilled == 0 || (prefilled < most_tokens_ && milliseconds <= wanted_ms)) return;
  const double fitting = prefilled * std::min(2.0, wanted_ms / milliseconds);
  most_tokens_ = std::max(kLeastTokens, static_cast<int>(fitting));
}

}  // namespace foveal
