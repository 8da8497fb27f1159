#pragma once

#include <optional>
#include <span>
#include <string>

#include "text/tokenizer.h"
#include "text/utf8.h"

namespace foveal {

/// Turns an answer's tokens into text as they come. A token may end in the middle of a character, which then waits for
/// the next one.
class Detokenizer {
 public:
  /// If `skips_special` is empty, control tokens give no text, and markup does.
  explicit Detokenizer(const Tokenizer& tokenizer, std::optional<bool> skips_special = {})
      : tokenizer_(tokenizer), skips_special_(skips_special) {}

  /// What the token adds to the text.
  std::string_view bytes_of(TokenId token) const;
  /// Gives the characters that this token completes.
  std::string push(TokenId token) { return decoder_.push(bytes_of(token)); }
  /// Gives U+FFFD if the last character was cut off.
  std::string finish() { return decoder_.finish(); }

 private:
  const Tokenizer& tokenizer_;
  std::optional<bool> skips_special_;
  Utf8Decoder decoder_;
};

/// The text of all these tokens, with control tokens spelled out.
std::string detokenize(std::span<const TokenId> tokens, const Tokenizer& tokenizer);

}  // namespace foveal
