#include "engine/prefill_pacer.h"

#include <algorithm>

namespace foveal {

void PrefillPacer::record(const StepPlan& step, double milliseconds) {
  if (step_ms_ == 0) return;
  int prefilled = 0;
  for (const ScheduledTokens& tokens : step.tokens) prefilled += tokens.count > 1 ? tokens.count : 0;
  // A short chunk that was done in time says nothing about how long a full one would take.
  if (prefilled == 0 || (prefilled < most_tokens_ && milliseconds <= step_ms_)) return;
  const double fitting = prefilled * std::min(2.0, step_ms_ / milliseconds);
  most_tokens_ = std::max(kLeastTokens, static_cast<int>(fitting));
}

}  // namespace foveal
