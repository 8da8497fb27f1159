#include "text/detokenizer.h"

namespace foveal {

std::string_view Detokenizer::bytes_of(TokenId token) const {
  const bool is_skipped =
      tokenizer_.is_control(token) ? skips_special_ != false : tokenizer_.is_markup(token) && skips_special_ == true;
  return is_skipped ? std::string_view() : tokenizer_.bytes(token);
}

std::string detokenize(std::span<const TokenId> tokens, const Tokenizer& tokenizer) {
  Utf8Decoder decoder;
  std::string text;
  for (const TokenId token : tokens) text += decoder.push(tokenizer.bytes(token));
  return text + decoder.finish();
}

}  // namespace foveal
