#include "text/bpe/nfc.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <vector>

#include "text/utf8.h"

namespace foveal {
namespace {

using Codes = std::vector<utf8proc_int32_t>;

constexpr auto kOptions = static_cast<utf8proc_option_t>(UTF8PROC_STABLE | UTF8PROC_COMPOSE);

int combining_class(utf8proc_int32_t code) { return utf8proc_get_property(code)->combining_class; }

void decompose(char32_t code, Codes& codes) {
  std::array<utf8proc_int32_t, 4> parts{};  // No canonical decomposition is longer.
  const auto count =
      utf8proc_decompose_char(static_cast<utf8proc_int32_t>(code), parts.data(), parts.size(), kOptions, nullptr);
  codes.insert(codes.end(), parts.begin(), parts.begin() + count);
}

/// utf8proc_NFC does this by a bubble sort, which takes minutes on a long run of accents.
void order_accents(Codes& codes) {
  for (auto begin = codes.begin(); begin != codes.end();) {
    const auto end = std::find_if(begin, codes.end(), [](auto code) { return combining_class(code) == 0; });
    if (end - begin > 1) {
      std::stable_sort(begin, end, [](auto a, auto b) { return combining_class(a) < combining_class(b); });
    }
    begin = end == codes.end() ? end : end + 1;
  }
}

void flush_composed(Codes& codes, std::string& text) {
  order_accents(codes);
  codes.resize(utf8proc_normalize_utf32(codes.data(), std::ssize(codes), kOptions));
  for (const utf8proc_int32_t code : codes) append_utf8(text, code);
  codes.clear();
}

}  // namespace

std::string to_nfc(std::string_view text) {
  if (std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; })) return std::string(text);

  // It joins nothing before it, but utf8proc 2.8 takes it for "no final consonant" and drops it after a syllable.
  constexpr char32_t kHangulVowelOYae = 0x11A7;
  std::string composed;
  composed.reserve(text.size());
  Codes codes;
  while (!text.empty()) {
    const Utf8Character character = first_character(text);
    if (character.code < 0x80 || character.code == kHangulVowelOYae) flush_composed(codes, composed);
    decompose(character.code, codes);
    text.remove_prefix(character.size);
  }
  flush_composed(codes, composed);
  return composed;
}

}  // namespace foveal
