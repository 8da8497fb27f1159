#pragma once

#include <fmt/ranges.h>

#include <charconv>
#include <initializer_list>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "base/error.h"
#include "base/range.h"
#include "cli/arguments.h"
#include "cli/typed_text.h"

namespace foveal {

/// Reads an option's value in decimal. CLI11's own reading takes "010" as octal and lets NaN through.
template <class T>
T parse_number(std::string_view option, std::string_view text, Range<T> range) {
  const std::string_view digits = text.starts_with('+') ? text.substr(1) : text;
  T value{};
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
  if (error == std::errc::result_out_of_range) refuse("{} cannot hold {}; give a number nearer to 1", option, text);
  if (error != std::errc() || end != digits.data() + digits.size() || !range.holds(value)) {
    refuse("{} must be a {}number {}, not '{}'", option, std::is_integral_v<T> ? "whole " : "", range.text(), text);
  }
  return value;
}

/// Reads seconds, which minutes and hours may come before, as in 1:02:03.5.
inline double parse_seconds(std::string_view option, std::string_view text) {
  const std::size_t colon = text.rfind(':');
  if (colon == std::string_view::npos) return parse_number<double>(option, text, {});
  return 60 * parse_seconds(option, text.substr(0, colon)) +
         parse_number<double>(option, text.substr(colon + 1), {0, 60});
}

/// Finds the choice whose `name_of` is `text`, in any letter case.
template <class T>
T parse_choice(std::string_view option, std::string_view text, std::initializer_list<T> choices) {
  std::vector<std::string_view> names;
  for (const T choice : choices) {
    if (lowercase(text) == name_of(choice)) return choice;
    names.emplace_back(name_of(choice));
  }
  refuse("this version has no {} '{}'; use {}", option, text, fmt::join(names, " or "));
}

}  // namespace foveal
