#pragma once

#include <array>
#include <memory>
#include <optional>

#include "engine/drafts/acceptance.h"
#include "engine/drafts/drafter.h"

namespace foveal {

using SharedTokens = std::shared_ptr<const std::vector<TokenId>>;

/// Finds the answer's last tokens in a text, and guesses that the answer goes on as that text does. It learns from
/// every token whether it would have been right, so no step has to try its guesses for that.
class LookupDrafter final : public Drafter {
 public:
  /// Without a `text`, it looks in the answer itself. Until it has learnt better, it takes a match of `even_length`
  /// tokens to be right half of the time.
  LookupDrafter(SharedTokens text, float even_length) : text_(std::move(text)), even_length_(even_length) {}

  void follow(std::span<const TokenId> answer, Verdict verdict) override;
  std::vector<Guess> propose(std::span<const TokenId> answer, int most) override;

 private:
  static constexpr int kLongestMatch = 32;

  /// What a guess rests on.
  struct Evidence {
    int length;  ///< Of the match before it.
    bool is_disputed;
  };

  std::span<const TokenId> text(std::span<const TokenId> answer) const { return text_ ? *text_ : answer; }
  void find_matches(std::span<const TokenId> answer);
  Evidence evidence_at(std::span<const TokenId> text, int ahead) const;
  Acceptance& acceptance_of(Evidence evidence);

  SharedTokens text_;
  float even_length_;
  int cursor_ = 0;  ///< Where the text went on after the last good match.
  int length_ = 0;  ///< Of the longest matches.
  /// Where the text goes on after some of them. The first gives the guesses, and the others are its rivals.
  std::vector<int> places_;
  std::array<std::array<Acceptance, 2>, 8> acceptance_;
};

}  // namespace foveal
