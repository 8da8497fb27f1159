#include "media/pdf/text_layer.h"

#include <array>

#include "text/utf8.h"

namespace foveal {

bool is_meaningless(char32_t code) {
  const bool is_control = (code < ' ' && code != 2 && !is_white_space(code)) || (code >= 0x7F && code < 0xA0);
  // The surrogates are followed by the characters for private use.
  return is_control || (code >= kFirstSurrogate && code < 0xF900) || code == 0xFFFD || code > 0x10FFFF;
}

std::string running_text(const TextLayer& layer) {
  constexpr char32_t kFirstLigature = 0xFB00;
  constexpr std::array kLigatures = {"ff", "fi", "fl", "ffi", "ffl"};
  constexpr char32_t kSoftHyphen = 0xAD;
  std::string text;
  for (const pdf::Character& character : layer.characters) {
    const char32_t code = character.code;
    if (is_line_end_hyphen(code) || code == kSoftHyphen) continue;
    if (is_white_space(code) || is_meaningless(code)) {
      if (!text.ends_with(' ')) text += ' ';
    } else if (code >= kFirstLigature && code < kFirstLigature + kLigatures.size()) {
      text += kLigatures[code - kFirstLigature];
    } else {
      append_utf8(text, code);
    }
  }
  return text;
}

}  // namespace foveal
