#pragma once

#include <memory>

#include "engine/drafts/drafter.h"

namespace foveal {

/// One answer's drafters, and the guesses of the step that is under way.
class Drafts {
 public:
  Drafts() = default;
  /// Guesses from `vocabulary` on are dropped, as a tokenizer may have tokens that the model lacks.
  Drafts(std::vector<std::unique_ptr<Drafter>> drafters, int vocabulary)
      : drafters_(std::move(drafters)), vocabulary_(vocabulary) {}

  /// Takes the guesses of the drafter that promises the most tokens.
  void propose(std::span<const TokenId> answer, int most);
  /// Starts a step, which has room for so many of them.
  void keep(int count) {
    guesses_.resize(count);
    accepted_ = 0;
  }
  std::span<const Guess> guesses() const { return guesses_; }
  /// Gives a guess that asks the draft model its token.
  void fill(int index, TokenId token) { guesses_[index].token = token; }

  /// Takes the token that the answer has grown by. Says whether that was the next guess, whose row can then be used.
  bool verify(std::span<const TokenId> answer);
  /// Of this step's guesses.
  int accepted() const { return accepted_; }

 private:
  std::vector<std::unique_ptr<Drafter>> drafters_;
  int vocabulary_ = 0;
  const Drafter* author_ = nullptr;
  std::vector<Guess> guesses_;
  int accepted_ = 0;
};

}  // namespace foveal
