#pragma once

#include <array>
#include <span>

#include "text/tokenizer.h"

namespace foveal {

/// Tells when an answer has fallen into repeating one run of tokens.
class RepetitionDetector {
 public:
  /// Call it after each token, with all of them so far.
  bool is_looping(std::span<const TokenId> tokens, const Tokenizer& tokenizer);

 private:
  static constexpr int kLongestPeriod = 1024;

  /// For each period, how many of the last tokens equal the one so far before them.
  std::array<int, kLongestPeriod + 1> repeated_{};
};

}  // namespace foveal
