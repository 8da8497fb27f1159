#pragma once

#include <algorithm>
#include <optional>
#include <string_view>

/// Small steps through a text, for the parsers of pages. Each `take` removes what it finds from the front.
namespace foveal::markdown {

inline constexpr std::string_view kDigits = "0123456789";
inline constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
/// What a backslash can escape in CommonMark.
inline constexpr std::string_view kPunctuation = R"(!"#$%&'()*+,-./:;<=>?@[\]^_`{|}~)";

inline bool is_any(char c, std::string_view set) { return set.find(c) != std::string_view::npos; }
inline bool starts_with_any(std::string_view text, std::string_view set) {
  return !text.empty() && is_any(text.front(), set);
}
inline bool ends_with_any(std::string_view text, std::string_view set) {
  return !text.empty() && is_any(text.back(), set);
}

/// Takes at most `count` bytes.
inline std::string_view take_bytes(std::string_view& text, std::size_t count) {
  const std::string_view taken = text.substr(0, count);
  text.remove_prefix(taken.size());
  return taken;
}

inline bool take(std::string_view& text, std::string_view start) {
  if (!text.starts_with(start)) return false;
  text.remove_prefix(start.size());
  return true;
}

inline std::string_view take_while(std::string_view& text, std::string_view set) {
  return take_bytes(text, text.find_first_not_of(set));
}

/// Gives the line without its end.
inline std::string_view take_line(std::string_view& text) {
  const std::string_view line = take_bytes(text, text.find_first_of("\r\n"));
  take(text, "\r");
  take(text, "\n");
  return line;
}

/// A number above `most` counts as `most`.
inline std::optional<int> take_number(std::string_view& text, int most) {
  const std::string_view digits = take_while(text, kDigits);
  if (digits.empty()) return {};
  int number = 0;
  for (const char digit : digits) number = std::min(number * 10 + (digit - '0'), most);
  return number;
}

}  // namespace foveal::markdown
