#pragma once

#include <algorithm>

#include "engine/drafts/acceptance.h"
#include "engine/drafts/drafter.h"

namespace foveal {

/// Asks for the draft model's guesses. The `DraftRunner` makes them later, for all answers in one batch.
class ModelDrafter final : public Drafter {
 public:
  // Only a step can tell whether a guess was right. So a bad record fades, until the model gets another try.
  void follow(std::span<const TokenId> /*answer*/, Verdict verdict) override {
    verdict == Verdict::kNotTried ? acceptance_.fade() : acceptance_.record(verdict == Verdict::kRight);
  }

  std::vector<Guess> propose(std::span<const TokenId> /*answer*/, int most) override {
    constexpr float kUsualChance = 0.7F;
    return std::vector(most, Guess{Guess::kAskModel, acceptance_.chance(kUsualChance)});
  }

 private:
  Acceptance acceptance_;
};

}  // namespace foveal
