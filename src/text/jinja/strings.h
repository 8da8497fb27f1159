#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "text/jinja/value.h"

// Python's operations on strings, for UTF-8 in which a quote mark is an invisible part of the character before it.
namespace foveal::jinja {

/// Steps through text: `for (Characters characters(text); characters.next();)`.
class Characters {
 public:
  explicit Characters(std::string_view text);

  bool next();
  char32_t code() const { return code_; }
  std::string_view text() const { return current_; }

 private:
  std::string_view rest_;
  std::string_view current_;
  char32_t code_ = 0;
};

/// The offset of each character, and then the text's size.
std::vector<std::size_t> character_offsets(std::string_view text);

/// Python's `isspace`.
bool is_space(char32_t code);

enum class Side { kLeft, kRight, kBoth };

/// Strips white space if `characters` is missing.
std::string_view strip(std::string_view text, Side side, const Value& characters = {});

struct Span {
  std::size_t begin;
  std::size_t end;
};

/// Where `needle` occurs without overlap, in the text's order: the first `most` counted from `side`. Negative is all.
std::vector<Span> find_all(std::string_view text, std::string_view needle, std::int64_t most = -1,
                           Side side = Side::kLeft);

/// Splits at runs of white space if `separator` is missing.
List split(std::string_view text, const Value& separator, std::int64_t most, Side side);
List split_lines(std::string_view text, bool keep_ends);

std::string replace(std::string_view text, std::string_view old_text, std::string_view new_text, std::int64_t most);

enum class Case { kLower, kUpper, kCapitalize, kTitleMethod, kTitleFilter };

std::string change_case(std::string_view text, Case style);

}  // namespace foveal::jinja
