#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "foveal/request.h"

namespace foveal {

class Unmarked;

/// A token that is matched whole, before the text is cut into words.
struct AddedToken {
  std::string text;
  TokenId id = 0;
  bool control = false;       ///< No user's text becomes this token.
  bool normalized = false;    ///< Matched after the text is normalised.
  bool strips_left = false;   ///< Swallows the white space before it.
  bool strips_right = false;  ///< And after it.
  bool markup = false;        ///< A special token that answers are written in, and therefore no control token.
};

/// Finds added tokens: the leftmost first, and of those the longest.
class AddedTokenMatcher {
 public:
  explicit AddedTokenMatcher(std::vector<AddedToken> tokens);

  /// Appends the id of each token, and hands over the text between them. A quoted control token is text.
  void split(const Unmarked& input, std::vector<TokenId>& ids,
             const std::function<void(std::string_view)>& take_text) const;

 private:
  const AddedToken* longest_at_start(std::string_view text) const;

  std::vector<AddedToken> tokens_;  ///< Sorted by text.
  std::array<bool, 256> first_bytes_{};
};

}  // namespace foveal
