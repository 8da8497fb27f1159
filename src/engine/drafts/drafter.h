#pragma once

#include <span>
#include <vector>

#include "foveal/request.h"

namespace foveal {

/// So a step has at most 16 rows of one answer.
inline constexpr int kMostGuesses = 15;

struct Guess {
  /// The draft model will choose the token, once it is known that the step has room for it.
  static constexpr TokenId kAskModel = -1;

  TokenId token = 0;
  float chance = 0;  ///< That it is right, if the guesses before it are.
};

/// What a step found of a drafter's own guess at a token.
enum class Verdict { kNotTried, kRight, kWrong };

/// Guesses how one answer goes on. A guess is kept only if the model then chooses that very token, so no drafter can
/// change an answer.
class Drafter {
 public:
  virtual ~Drafter() = default;

  /// Is called each time that the answer has grown by a token.
  virtual void follow(std::span<const TokenId> answer, Verdict verdict) = 0;
  /// Gives up to `most` guesses at the tokens after the answer.
  virtual std::vector<Guess> propose(std::span<const TokenId> answer, int most) = 0;
};

}  // namespace foveal
