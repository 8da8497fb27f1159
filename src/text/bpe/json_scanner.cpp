#include "text/bpe/json_scanner.h"

#include "base/error.h"

namespace foveal {
namespace {

bool is_space(char c) { return c == ' ' || c == '\n' || c == '\r' || c == '\t'; }
bool ends_value(char c) { return c == ',' || c == '}' || c == ']' || is_space(c); }

}  // namespace

JsonScanner::JsonScanner(std::string_view text, std::string_view source)
    : text_(text), source_(source), offset_(text.starts_with("\uFEFF") ? 3 : 0) {}

bool JsonScanner::at(char opening) {
  skip_space();
  return offset_ < text_.size() && text_[offset_] == opening;
}

std::string_view JsonScanner::value() {
  skip_space();
  const std::size_t start = offset_;
  for (int depth = 0; offset_ < text_.size() && (depth > 0 || !ends_value(text_[offset_]));) {
    const char c = text_[offset_++];
    if (c == '"') skip_string();
    if (c == '{' || c == '[') ++depth;
    if (c == '}' || c == ']') --depth;
    if (depth == 0 && (c == '"' || c == '}' || c == ']')) break;
  }
  if (offset_ == start) refuse_text();
  return text_.substr(start, offset_ - start);
}

void JsonScanner::each_member(const std::function<void(std::string_view)>& read) {
  expect('{');
  if (skip('}')) return;
  do {
    if (!at('"')) refuse_text();
    const std::string_view key = value();
    expect(':');
    read(key);
  } while (skip(','));
  expect('}');
}

void JsonScanner::each_item(const std::function<void()>& read) {
  expect('[');
  if (skip(']')) return;
  do {
    read();
  } while (skip(','));
  expect(']');
}

void JsonScanner::expect_end() {
  skip_space();
  if (offset_ < text_.size()) refuse_text();
}

void JsonScanner::skip_space() {
  std::size_t next = offset_;
  while (next < text_.size() && is_space(text_[next])) ++next;
  offset_ = next;
}

bool JsonScanner::skip(char character) {
  const bool found = at(character);
  if (found) ++offset_;
  return found;
}

void JsonScanner::expect(char character) {
  if (!skip(character)) refuse_text();
}

/// From after the opening quote.
void JsonScanner::skip_string() {
  std::size_t next = offset_;
  while (next < text_.size() && text_[next] != '"') next += text_[next] == '\\' ? 2 : 1;
  if (next >= text_.size()) refuse_text();
  offset_ = next + 1;
}

void JsonScanner::refuse_text() const {
  refuse("{} is not valid JSON at byte {} of {}; download the model again", source_, offset_, text_.size());
}

}  // namespace foveal
