#include "text/jinja/format.h"

#include <charconv>

#include "text/jinja/error.h"
#include "text/jinja/print.h"

namespace foveal::jinja {
namespace {

const Value& value_at(const List& values, std::size_t index) {
  if (index >= values.size()) reject("a format string has more fields than values");
  return values[index];
}

const Value& field_value(std::string_view field, const Arguments& arguments, std::size_t& next) {
  if (field.empty()) return value_at(arguments.positional, next++);
  std::size_t index = 0;
  if (std::from_chars(field.begin(), field.end(), index).ptr == field.end()) {
    return value_at(arguments.positional, index);
  }
  const Value* named = arguments.named.find(field);
  if (named == nullptr) reject("the format field {{{}}} has no value or is not supported", field);
  return *named;
}

}  // namespace

std::string format_with_percent(std::string_view pattern, const List& values) {
  TextBuilder out;
  std::size_t next = 0;
  for (std::size_t at = 0; (at = pattern.find('%')) != std::string_view::npos; pattern.remove_prefix(at + 2)) {
    spend(Budget::kStep);
    out << pattern.substr(0, at);
    const std::string_view field = pattern.substr(at, 2);
    if (field == "%%") {
      out << "%";
    } else if (field == "%s" || field == "%r") {
      out << (field == "%s" ? to_text : to_repr)(value_at(values, next++));
    } else if (field == "%d") {
      out << std::to_string(truncate(value_at(values, next++)));
    } else {
      reject("of the % formats, only %s, %r and %d are supported");
    }
  }
  if (next < values.size()) reject("a format string has fewer fields than values");
  return (out << pattern).take();
}

std::string format_with_braces(std::string_view pattern, const Arguments& arguments) {
  TextBuilder out;
  std::size_t next = 0;
  for (std::size_t at = 0; (at = pattern.find_first_of("{}")) != std::string_view::npos;) {
    spend(Budget::kStep);
    out << pattern.substr(0, at);
    pattern.remove_prefix(at);
    std::size_t end = 1;
    if (pattern.starts_with("{{") || pattern.starts_with("}}")) {
      out << pattern.substr(0, 1);
    } else {
      end = pattern.find('}');
      if (end == 0 || end == std::string_view::npos) reject("a format string has a brace without a partner");
      spend(end);
      out << to_text(field_value(pattern.substr(1, end - 1), arguments, next));
    }
    pattern.remove_prefix(end + 1);
  }
  return (out << pattern).take();
}

}  // namespace foveal::jinja
