#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace foveal {

inline constexpr char32_t kFirstSurrogate = 0xD800;
inline constexpr char32_t kLastSurrogate = 0xDFFF;

struct Utf8Character {
  enum Status { kWhole, kInvalid, kCutOff };

  Status status;
  char32_t code;     ///< U+FFFD unless whole.
  std::size_t size;  ///< Unless whole, the bytes that one U+FFFD replaces. At least 1.
};

/// `text` must not be empty.
Utf8Character first_character(std::string_view text);

/// Turns bytes into whole characters, however they are split into pushes. Bytes that are not UTF-8 become U+FFFD.
class Utf8Decoder {
 public:
  std::string push(std::string_view bytes);
  /// Gives U+FFFD if the last character was cut off.
  std::string finish();

 private:
  std::string cut_off_;  ///< The start of a character.
};

void append_utf8(std::string& text, char32_t code);

/// Refuses text that is not UTF-8, naming `source` and the offset of the first bad byte.
void require_utf8(std::string_view text, std::string_view source);

inline bool is_continuation_byte(char byte) { return (byte & 0xC0) == 0x80; }

/// Unicode's category P.
bool is_punctuation(char32_t code);

/// Unicode's White_Space property.
bool is_white_space(char32_t code);

}  // namespace foveal
