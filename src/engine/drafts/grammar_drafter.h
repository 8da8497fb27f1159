#pragma once

#include <array>
#include <memory>

#include "engine/drafts/acceptance.h"
#include "engine/drafts/drafter.h"
#include "engine/sampling/constraint.h"

namespace foveal {

/// Guesses the text that a grammar leaves no choice about, such as the rest of a key. It is still a guess, because the
/// model may spell that text in other tokens.
class GrammarDrafter final : public Drafter {
 public:
  /// The `constraint` is its own. Looking ahead in the answer's would change how much work that has left to allow.
  GrammarDrafter(std::unique_ptr<Constraint> constraint, const Tokenizer& tokenizer)
      : constraint_(std::move(constraint)), tokenizer_(tokenizer) {}

  void follow(std::span<const TokenId> answer, Verdict verdict) override;
  std::vector<Guess> propose(std::span<const TokenId> answer, int most) override;

 private:
  /// The last token may well join with the text after it, so it is a kind of its own.
  Acceptance& acceptance_at(int ahead) { return acceptance_[ahead + 1 == std::ssize(forced_) ? 1 : 0]; }

  std::unique_ptr<Constraint> constraint_;  ///< Null once it has found the grammar too ambiguous.
  const Tokenizer& tokenizer_;
  std::vector<TokenId> forced_;
  std::array<Acceptance, 2> acceptance_;
};

}  // namespace foveal
