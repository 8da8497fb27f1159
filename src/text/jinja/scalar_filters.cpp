// Filters on strings, numbers and whole values.

#include <charconv>
#include <cmath>

#include "text/jinja/builtins.h"
#include "text/jinja/error.h"
#include "text/jinja/format.h"
#include "text/jinja/operators.h"
#include "text/jinja/print.h"
#include "text/jinja/strings.h"

namespace foveal::jinja {
namespace {

Value fall_back(const Value& subject, const Arguments& arguments) {
  const auto [fallback, boolean] = arguments.bind("default_value", "boolean");
  if (!subject.is(Value::kUndefined) && (!boolean.is_true() || subject.is_true())) return subject;
  return arguments.positional.empty() && fallback.is(Value::kUndefined) ? Value("") : fallback;
}

/// A width in spaces, or the text itself.
std::string indentation(const Value& width) {
  return (width.is(Value::kString) ? width : combine(" ", "*", width)).string();
}

Value tojson(const Value& subject, const Arguments& arguments) {
  const auto [ensure_ascii, indent, separators, sort_keys] =
      arguments.bind("ensure_ascii", "indent", "separators", "sort_keys");
  JsonStyle style = {.ensure_ascii = ensure_ascii.is_true(), .sort_keys = sort_keys.is_true()};
  if (!indent.is_missing()) {
    style.indent = indentation(indent);
    style.item_separator = ",";
  }
  if (!separators.is_missing()) {
    if (separators.items().size() != 2) reject("tojson takes two separators");
    style.item_separator = to_text(separators.items()[0]);
    style.key_separator = to_text(separators.items()[1]);
  }
  return to_json(subject, style);
}

Value indent(const Value& subject, const Arguments& arguments) {
  const auto [width, first, blank] = arguments.bind("width", "first", "blank");
  const std::string margin = indentation(width.is(Value::kUndefined) ? Value(4) : width);
  const List lines = split_lines(subject.string() + "\n", false);
  TextBuilder out;
  for (const Value& line : lines) {
    const bool is_first = &line == lines.data();
    if (!is_first) out << "\n";
    if (is_first ? first.is_true() : blank.is_true() || line.is_true()) out << margin;
    out << line.string();
  }
  return out.take();
}

Value escape(const Value& subject, const Arguments& /*arguments*/) {
  std::string text = replace(to_text(subject), "&", "&amp;", -1);
  for (const auto& [character, entity] : {std::pair("<", "&lt;"), {">", "&gt;"}, {"'", "&#39;"}, {"\"", "&#34;"}}) {
    text = replace(text, character, entity, -1);
  }
  return text;
}

Value replace_filter(const Value& subject, const Arguments& arguments) {
  const auto [old_text, new_text, count] = arguments.bind("old", "new", "count");
  return replace(to_text(subject), to_text(old_text), to_text(new_text), integer_or(count, -1));
}

Value trim(const Value& subject, const Arguments& arguments) {
  return strip(to_text(subject), Side::kBoth, arguments.bind("chars")[0]);
}

Value format(const Value& subject, const Arguments& arguments) {
  return format_with_percent(to_text(subject), arguments.positional);
}

Value stringify(const Value& subject, const Arguments& /*arguments*/) { return to_text(subject); }

template <Case kStyle>
Value case_filter(const Value& subject, const Arguments& /*arguments*/) {
  return change_case(to_text(subject), kStyle);
}

template <class Number>
bool parse_number(std::string_view text, Number& number) {
  text = strip(text, Side::kBoth);
  spend(text.size());
  if (text.starts_with('+')) text.remove_prefix(1);
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end();
}

/// None where Python would find no number.
Value to_number(const Value& value) {
  if (value.is(Value::kUndefined)) value.reject_kind("a number");
  if (value.is_number()) return value;
  if (!value.is(Value::kString)) return Value::none();
  if (std::int64_t whole = 0; parse_number(value.string(), whole)) return whole;
  if (double number = 0; parse_number(value.string(), number)) return number;
  return Value::none();
}

Value to_int(const Value& subject, const Arguments& arguments) {
  const auto [fallback] = arguments.bind("default");
  const Value number = to_number(subject);
  if (number.is_number() && std::isfinite(number.number())) return truncate(number);
  return fallback.is(Value::kUndefined) ? Value(0) : fallback;
}

Value to_float(const Value& subject, const Arguments& arguments) {
  const auto [fallback] = arguments.bind("default");
  if (const Value number = to_number(subject); number.is_number()) return number.number();
  return fallback.is(Value::kUndefined) ? Value(0.0) : fallback;
}

Value absolute(const Value& subject, const Arguments& /*arguments*/) {
  return combine(subject.number() < 0 ? -1 : 1, "*", subject);
}

Value round(const Value& subject, const Arguments& arguments) {
  const auto [precision, method] = arguments.bind("precision", "method");
  const std::int64_t digits = integer_or(precision, 0);
  if (digits < 0 || digits > 100) reject("round takes a precision from 0 to 100");
  const double scale = std::pow(10.0, digits);
  if (equal(method, "ceil")) return std::ceil(subject.number() * scale) / scale;
  if (equal(method, "floor")) return std::floor(subject.number() * scale) / scale;
  if (subject.is_whole()) return subject.integer();
  return to_number(fmt::format("{:.{}f}", subject.number(), digits)).number();
}

constexpr auto kScalarFilters = std::to_array<NamedBuiltin>({
    {"abs", absolute},
    {"capitalize", case_filter<Case::kCapitalize>},
    {"d", fall_back},
    {"default", fall_back},
    {"e", escape},
    {"escape", escape},
    {"float", to_float},
    {"format", format},
    {"indent", indent},
    {"int", to_int},
    {"lower", case_filter<Case::kLower>},
    {"replace", replace_filter},
    {"round", round},
    {"safe", stringify},
    {"string", stringify},
    {"title", case_filter<Case::kTitleFilter>},
    {"tojson", tojson},
    {"trim", trim},
    {"upper", case_filter<Case::kUpper>},
});

}  // namespace

Builtin find_scalar_filter(std::string_view name) { return find_builtin(kScalarFilters, name); }

}  // namespace foveal::jinja
