#pragma once

#include <deque>
#include <string>
#include <vector>

#include "text/tokenizer.h"

namespace foveal {

/// Chooses the tokens that a voice says: those that have become the answer's text. Reasoning, tool calls and stop
/// strings are left out. Where one of those ends inside a token, the rest is tokenised anew.
class SpokenText {
 public:
  SpokenText(const Tokenizer& tokenizer, std::vector<TokenId>& spoken) : tokenizer_(tokenizer), spoken_(spoken) {}

  /// `piece` is what the token has decoded to, and `shown` is what the answer's text has grown by since.
  void add(TokenId token, std::string piece, std::string_view shown);
  /// The same for what is left at the end. The reference never says the last token of an answer that `is_cut`.
  void finish(std::string_view piece, std::string_view shown, bool is_cut);

 private:
  struct Held {
    TokenId token;
    std::string piece;
  };

  void release(std::string_view shown);
  void say_anew();

  const Tokenizer& tokenizer_;
  std::vector<TokenId>& spoken_;
  std::deque<Held> held_;
  std::string unsaid_;  ///< Text that has been shown.
  bool has_said_last_ = false;
};

}  // namespace foveal
