#include "engine/drafts/drafts.h"

#include <algorithm>

namespace foveal {
namespace {

/// The tokens that the guesses should add, less a rough price for each. The planner knows the real one.
float worth_of(std::span<const Guess> guesses) {
  constexpr float kRowPrice = 0.03F;
  constexpr float kModelPrice = 0.2F;
  float worth = 0;
  float chance = 1;
  for (const Guess& guess : guesses) {
    chance *= guess.chance;
    worth += std::max(0.0F, chance - (guess.token == Guess::kAskModel ? kModelPrice : kRowPrice));
  }
  return worth;
}

}  // namespace

void Drafts::propose(std::span<const TokenId> answer, int most) {
  guesses_.clear();
  if (most <= 0) return;
  for (const std::unique_ptr<Drafter>& drafter : drafters_) {
    std::vector<Guess> own = drafter->propose(answer, most);
    own.erase(std::ranges::find_if(own, [&](const Guess& guess) { return guess.token >= vocabulary_; }), own.end());
    if (worth_of(own) <= worth_of(guesses_)) continue;
    guesses_ = std::move(own);
    author_ = drafter.get();
  }
}

bool Drafts::verify(std::span<const TokenId> answer) {
  Verdict verdict = Verdict::kNotTried;
  if (accepted_ < std::ssize(guesses_)) {
    verdict = guesses_[accepted_].token == answer.back() ? Verdict::kRight : Verdict::kWrong;
  }
  for (const std::unique_ptr<Drafter>& drafter : drafters_) {
    drafter->follow(answer, drafter.get() == author_ ? verdict : Verdict::kNotTried);
  }
  accepted_ += verdict == Verdict::kRight ? 1 : 0;
  return verdict == Verdict::kRight;
}

}  // namespace foveal
