#pragma once

#include <limits>

#include "engine/scheduler.h"

namespace foveal {

/// Sizes each chunk of prefill by the time that the last one took, so that requests which are decoding beside it get a
/// token about every `step_ms`, or sooner with a small model.
class PrefillPacer {
 public:
  /// With a `step_ms` of 0, every chunk may have `prefill_chunk` tokens.
  PrefillPacer(int step_ms, int prefill_chunk)
      : step_ms_(step_ms), most_tokens_(step_ms > 0 ? kLeastTokens : prefill_chunk) {}

  int most_tokens() const { return most_tokens_; }
  void record(const StepPlan& step, double milliseconds);

 private:
  /// Fewer would not pay for reading the weights, however long a step takes.
  static constexpr int kLeastTokens = 24;
  /// A step that is so many times as long as one of decoding gains nothing from being longer.
  static constexpr double kMostDecodeSteps = 40;
  static constexpr double kLeastStepMs = 100;

  int step_ms_;
  double quickest_ms_ = std::numeric_limits<double>::infinity();
  int most_tokens_;
};

}  // namespace foveal
