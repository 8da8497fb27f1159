#include "text/jinja/print.h"

#include <utf8proc.h>

#include <algorithm>
#include <cmath>

#include "text/jinja/error.h"
#include "text/jinja/operators.h"
#include "text/jinja/strings.h"

namespace foveal::jinja {
namespace {

std::string float_text(double number) {
  if (std::isnan(number)) return "nan";
  std::string text = fmt::format("{}", number);
  if (text.find_first_of(".ei") == std::string::npos) text += ".0";
  return text;
}

bool is_printable(char32_t code) {
  const utf8proc_category_t category = utf8proc_category(static_cast<utf8proc_int32_t>(code));
  return code == ' ' || (category != UTF8PROC_CATEGORY_CN && category < UTF8PROC_CATEGORY_ZS);
}

std::string python_escape(std::uint32_t code) {
  if (code == '\n') return "\\n";
  if (code == '\r') return "\\r";
  if (code == '\t') return "\\t";
  if (code < 0x100) return fmt::format("\\x{:02x}", code);
  return code < 0x10000 ? fmt::format("\\u{:04x}", code) : fmt::format("\\U{:08x}", code);
}

void write_string_repr(std::string_view text, TextBuilder& out) {
  const bool double_quotes = text.find('\'') != std::string_view::npos && text.find('"') == std::string_view::npos;
  const std::string_view quote = double_quotes ? "\"" : "'";
  out << quote;
  for (Characters characters(text); characters.next();) {
    const char32_t code = characters.code();
    if (code == '\\' || code == static_cast<char32_t>(quote[0])) out << "\\";
    out << (is_printable(code) ? characters.text() : python_escape(code));
  }
  out << quote;
}

void write_repr(const Value& value, TextBuilder& out) {
  spend(Budget::kStep);
  std::string_view separator;
  if (value.is(Value::kString)) {
    write_string_repr(value.string(), out);
  } else if (value.has_items()) {
    const bool is_tuple = value.is(Value::kTuple);
    out << (is_tuple ? "(" : "[");
    for (const Value& item : value.items()) write_repr(item, out << std::exchange(separator, ", "));
    out << (!is_tuple ? "]" : value.items().size() == 1 ? ",)" : ")");
  } else if (value.is(Value::kDict)) {
    out << "{";
    for (const auto& [key, item] : value.dict().entries()) {
      write_repr(key, out << std::exchange(separator, ", "));
      write_repr(item, out << ": ");
    }
    out << "}";
  } else {
    out << (value.is(Value::kUndefined) ? "Undefined" : to_text(value));
  }
}

std::string json_escape(std::uint32_t code) {
  constexpr std::string_view kEscaped = "\"\\\b\f\n\r\t";
  const std::size_t index = code < 0x80 ? kEscaped.find(static_cast<char>(code)) : std::string_view::npos;
  if (index != std::string_view::npos) return {'\\', "\"\\bfnrt"[index]};
  if (code < 0x10000) return fmt::format("\\u{:04x}", code);
  return json_escape(0xD800 + ((code - 0x10000) >> 10)) + json_escape(0xDC00 + (code & 0x3FF));
}

class JsonWriter {
 public:
  JsonWriter(const JsonStyle& style, TextBuilder& out) : style_(style), out_(out) {}

  void write(const Value& value) {
    spend(Budget::kStep);
    if (value.is(Value::kString)) return write_string(value.string());
    if (value.is(Value::kDict)) return write_dict(value.dict());
    if (!value.has_items()) return write_scalar(value);
    write_container("[", value.items(), "]", [&](const Value& item) { write(item); });
  }

 private:
  void write_scalar(const Value& value) {
    if (value.is(Value::kNone)) {
      out_ << "null";
    } else if (value.is(Value::kBool)) {
      out_ << (value.is_true() ? "true" : "false");
    } else if (!value.is_number()) {
      value.reject_kind("a value that JSON can hold");
    } else if (const double number = value.number(); !std::isfinite(number)) {
      out_ << (std::isnan(number) ? "NaN" : number < 0 ? "-Infinity" : "Infinity");
    } else {
      out_ << to_text(value);
    }
  }

  void write_string(std::string_view text) {
    out_ << "\"";
    for (Characters characters(text); characters.next();) {
      const char32_t code = characters.code();
      const bool escaped = code < ' ' || code == '"' || code == '\\' || (style_.ensure_ascii && code > '~');
      out_ << (escaped ? json_escape(code) : characters.text());
    }
    out_ << "\"";
  }

  void write_dict(const Dict& dict) {
    std::vector<std::pair<Value, Value>> entries = dict.entries();
    if (style_.sort_keys) {
      std::ranges::stable_sort(entries, [](const auto& a, const auto& b) { return compare(a.first, b.first) < 0; });
    }
    write_container("{", entries, "}", [&](const std::pair<Value, Value>& entry) {
      if (entry.first.is(Value::kString)) {
        write_string(entry.first.string());
      } else {
        out_ << "\"";
        write_scalar(entry.first);
        out_ << "\"";
      }
      out_ << style_.key_separator;
      write(entry.second);
    });
  }

  void write_container(std::string_view open, const auto& items, std::string_view close, const auto& write_item) {
    out_ << open;
    ++level_;
    for (const auto& item : items) {
      if (&item != items.data()) out_ << style_.item_separator;
      break_line();
      write_item(item);
    }
    --level_;
    if (!items.empty()) break_line();
    out_ << close;
  }

  void break_line() {
    if (!style_.indent) return;
    out_ << "\n";
    spend(level_);
    for (int i = 0; i < level_; ++i) out_ << *style_.indent;
  }

  const JsonStyle& style_;
  TextBuilder& out_;
  int level_ = 0;
};

}  // namespace

std::string to_text(const Value& value) {
  switch (value.kind()) {
    case Value::kUndefined:
      return "";
    case Value::kNone:
      return "None";
    case Value::kBool:
      return value.is_true() ? "True" : "False";
    case Value::kInteger:
      return std::to_string(value.integer());
    case Value::kFloat:
      return float_text(value.number());
    case Value::kString:
      spend(value.string().size());
      return value.string();
    case Value::kList:
    case Value::kTuple:
    case Value::kDict:
      return to_repr(value);
    default:
      value.reject_kind("a value that can be printed");
  }
}

std::string to_repr(const Value& value) {
  TextBuilder out;
  write_repr(value, out);
  return out.take();
}

std::string to_json(const Value& value, const JsonStyle& style) {
  TextBuilder out;
  JsonWriter(style, out).write(value);
  return out.take();
}

}  // namespace foveal::jinja
