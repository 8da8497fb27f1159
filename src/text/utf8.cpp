#include "text/utf8.h"

#include <utf8proc.h>

#include <array>
#include <utility>

#include "base/error.h"

namespace foveal {

// utf8proc_iterate cannot tell a cut-off character from a bad one, nor say how long the bad one is.
Utf8Character first_character(std::string_view text) {
  constexpr char32_t kReplacement = 0xFFFD;
  const unsigned char lead = text.front();
  if (lead < 0x80) return {Utf8Character::kWhole, lead, 1};
  if (lead < 0xC2 || lead > 0xF4) return {Utf8Character::kInvalid, kReplacement, 1};

  const std::size_t size = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
  // The second byte's range rules out overlong forms, surrogates and whatever is past U+10FFFF.
  unsigned char least = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
  unsigned char most = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
  char32_t code = lead & (0x7F >> size);
  for (std::size_t i = 1; i < size; ++i, least = 0x80, most = 0xBF) {
    if (i == text.size()) return {Utf8Character::kCutOff, kReplacement, i};
    const unsigned char byte = text[i];
    if (byte < least || byte > most) return {Utf8Character::kInvalid, kReplacement, i};
    code = code << 6 | (byte & 0x3F);
  }
  return {Utf8Character::kWhole, code, size};
}

std::string Utf8Decoder::push(std::string_view bytes) {
  const std::string joined = std::exchange(cut_off_, {}).append(bytes);
  std::string text;
  for (std::string_view rest = joined; !rest.empty();) {
    const Utf8Character character = first_character(rest);
    if (character.status == Utf8Character::kCutOff) {
      cut_off_ = rest;
    } else {
      append_utf8(text, character.code);
    }
    rest.remove_prefix(character.size);
  }
  return text;
}

std::string Utf8Decoder::finish() { return std::exchange(cut_off_, {}).empty() ? "" : "\uFFFD"; }

void append_utf8(std::string& text, char32_t code) {
  std::array<utf8proc_uint8_t, 4> bytes{};
  const std::size_t size = utf8proc_encode_char(static_cast<utf8proc_int32_t>(code), bytes.data());
  text.append(reinterpret_cast<const char*>(bytes.data()), size);
}

void require_utf8(std::string_view text, std::string_view source) {
  for (std::size_t offset = 0; offset < text.size();) {
    const Utf8Character character = first_character(text.substr(offset));
    if (character.status != Utf8Character::kWhole) {
      refuse("{} is not UTF-8: byte 0x{:02X} at offset {} starts no character; save it as UTF-8", source,
             static_cast<unsigned char>(text[offset]), offset);
    }
    offset += character.size;
  }
}

bool is_punctuation(char32_t code) { return utf8proc_category_string(static_cast<utf8proc_int32_t>(code))[0] == 'P'; }

bool is_white_space(char32_t code) {
  if (code < 0x80) return code == ' ' || (code >= '\t' && code <= '\r');
  const utf8proc_category_t category = utf8proc_category(static_cast<utf8proc_int32_t>(code));
  return code == 0x85 || (category >= UTF8PROC_CATEGORY_ZS && category <= UTF8PROC_CATEGORY_ZP);
}

}  // namespace foveal
