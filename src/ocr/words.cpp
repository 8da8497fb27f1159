#include "ocr/words.h"

#include <utf8proc.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <utility>

#include "base/error.h"
#include "text/utf8.h"

namespace foveal {
namespace {

std::string folded(std::string_view text) {
  constexpr int kOptions =
      UTF8PROC_COMPAT | UTF8PROC_COMPOSE | UTF8PROC_CASEFOLD | UTF8PROC_STRIPMARK | UTF8PROC_IGNORE;
  utf8proc_uint8_t* start = nullptr;
  const utf8proc_ssize_t bytes = utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text),
                                              &start, static_cast<utf8proc_option_t>(kOptions));
  const std::unique_ptr<utf8proc_uint8_t, decltype(&std::free)> owner(start, std::free);
  if (bytes < 0) fail("cannot compare a page's words: {}", utf8proc_errmsg(bytes));
  return {start, start + bytes};
}

bool is_in_word(char32_t code) {
  const utf8proc_category_t category = utf8proc_category(static_cast<utf8proc_int32_t>(code));
  return (category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_LO) || category == UTF8PROC_CATEGORY_ND;
}

/// These scripts put no spaces between words.
bool stands_alone(char32_t code) { return (code >= 0xE00 && code < 0xF00) || (code >= 0x3040 && code < 0xA000); }

}  // namespace

WordCounts::WordCounts(std::string_view text) {
  std::u32string word;
  const auto end_word = [&] {
    if (word.size() > 1 || (!word.empty() && stands_alone(word[0]))) {
      ++counts_[word];
      ++total_;
    }
    word.clear();
  };
  const std::string plain = folded(text);
  for (std::string_view rest = plain; !rest.empty();) {
    const Utf8Character character = first_character(rest);
    rest.remove_prefix(character.size);
    const bool is_letter = is_in_word(character.code);
    if (!is_letter || stands_alone(character.code)) end_word();
    if (is_letter) word += character.code;
    if (stands_alone(character.code)) end_word();
  }
  end_word();
}

int WordCounts::shared_with(const WordCounts& other) const {
  int shared = 0;
  for (const auto& [word, count] : counts_) {
    if (const auto found = other.counts_.find(word); found != other.counts_.end())
      shared += std::min(count, found->second);
  }
  return shared;
}

double word_f1(const WordCounts& a, const WordCounts& b) {
  const int total = a.total() + b.total();
  return total == 0 ? 1 : 2.0 * a.shared_with(b) / total;
}

}  // namespace foveal
