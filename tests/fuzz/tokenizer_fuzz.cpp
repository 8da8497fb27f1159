// Any bytes, taken as a user's text, must come back from their tokens with no control token among them, or be refused.
// Taken as a model's output, they must stream to the same UTF-8 however they are split.

#include <fmt/format.h>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "../unit/support/temp_folder.h"
#include "base/error.h"
#include "text/bpe/nfc.h"
#include "text/stop_strings.h"
#include "text/tokenizer.h"
#include "text/utf8.h"

namespace foveal {
namespace {

/// Qwen's pipeline, over a token for each byte and a few merges.
Tokenizer make_tokenizer() {
  std::string vocabulary = R"("aa": 256, "ab": 257, "aab": 258, "ĠĠ": 259, "<|": 260)";
  int unprintable = 0;
  for (int byte = 0; byte < 256; ++byte) {
    const bool printable = (byte > ' ' && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD);
    vocabulary += fmt::format(R"(, "\u{:04x}": {})", printable ? byte : 256 + unprintable++, byte);
  }
  const TempFolder folder;
  folder.write("vocab.json", "{" + vocabulary + "}");
  folder.write("merges.txt", "a a\na b\naa b\nĠ Ġ\n< |\n");
  folder.write("tokenizer_config.json", R"({"tokenizer_class": "Qwen2Tokenizer", "added_tokens_decoder": {
      "300": {"content": "<|>", "special": true}, "301": {"content": "<<", "special": true},
      "302": {"content": "<t>", "normalized": true}}})");
  return Tokenizer(folder.files());
}

void check_round_trip(std::string_view text) {
  static const Tokenizer tokenizer = make_tokenizer();
  std::string quoted;
  try {
    quoted = tokenizer.quote(text);
  } catch (const InputError&) {
    return;
  }
  std::string decoded;
  for (const TokenId id : tokenizer.encode(quoted)) {
    invariant(!tokenizer.is_control(id));
    decoded += tokenizer.bytes(id);
  }
  invariant(decoded == to_nfc(text));
}

std::string streamed(std::string_view bytes, std::size_t step) {
  Utf8Decoder decoder;
  StopStrings stream({"aab", "abab", "é\uFFFD"});
  std::string text;
  for (std::size_t at = 0; at < bytes.size(); at += step) {
    const std::string piece = stream.push(decoder.push(bytes.substr(at, step)));
    require_utf8(piece, "a streamed piece");
    text += piece;
  }
  text += stream.push(decoder.finish());
  return text + stream.finish();
}

}  // namespace
}  // namespace foveal

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  foveal::check_round_trip(bytes);
  foveal::invariant(foveal::streamed(bytes, 1) == foveal::streamed(bytes, size));
  return 0;
}
