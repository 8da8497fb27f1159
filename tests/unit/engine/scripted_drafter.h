#pragma once

#include <algorithm>
#include <random>

#include "engine/generation.h"

namespace foveal {

/// Knows the answer, and is sure of every guess, so that steps try them all. It is wrong at `wrong_place`, and now and
/// then elsewhere.
class ScriptedDrafter final : public Drafter {
 public:
  ScriptedDrafter(std::vector<TokenId> known, int wrong_place)
      : known_(std::move(known)), wrong_place_(wrong_place), random_(wrong_place) {}

  void follow(std::span<const TokenId> /*answer*/, Verdict /*verdict*/) override {}

  std::vector<Guess> propose(std::span<const TokenId> answer, int most) override {
    std::vector<Guess> guesses(random_() % 2 == 0 ? most : 1 + random_() % most);
    for (int place = static_cast<int>(answer.size()); Guess & guess : guesses) {
      // Past its end, the guesses go on with the answer's start.
      const TokenId right = known_[place % known_.size()];
      guess = {place++ == wrong_place_ || random_() % 12 == 0 ? right ^ 1 : right, 1};
    }
    return guesses;
  }

 private:
  std::vector<TokenId> known_;
  int wrong_place_;
  std::mt19937 random_;
};

inline void use_only(std::unique_ptr<Drafter> drafter, Generation& generation, int vocabulary) {
  std::vector<std::unique_ptr<Drafter>> alone;
  alone.push_back(std::move(drafter));
  generation.drafts() = {std::move(alone), vocabulary};
}

}  // namespace foveal
