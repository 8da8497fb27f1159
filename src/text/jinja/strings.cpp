#include "text/jinja/strings.h"

#include <utf8proc.h>

#include <algorithm>
#include <cstring>

#include "text/jinja/error.h"
#include "text/quoted_text.h"
#include "text/utf8.h"

namespace foveal::jinja {
namespace {

/// Decoding a byte takes several times as long as copying one.
constexpr std::size_t kWorkPerDecodedByte = 4;

/// Keeps a list of matches within the budget.
class Matches {
 public:
  explicit Matches(std::int64_t most) : most_(most) {}

  bool is_full() const { return std::ssize(spans_) == most_; }
  void add(Span span) {
    memory_.grow(sizeof(Span));
    spans_.push_back(span);
  }
  std::vector<Span> take() { return std::move(spans_); }

 private:
  std::int64_t most_;
  std::vector<Span> spans_;
  Reservation memory_;
};

std::vector<Span> find_from_left(std::string_view text, std::string_view needle, std::int64_t most) {
  Matches matches(most);
  for (std::size_t at = 0; !matches.is_full() && at < text.size(); at += needle.size()) {
    // Unlike string_view::find, this is linear in the worst case.
    const void* found = memmem(text.data() + at, text.size() - at, needle.data(), needle.size());
    if (found == nullptr) break;
    at = static_cast<const char*>(found) - text.data();
    matches.add({at, at + needle.size()});
  }
  return matches.take();
}

std::vector<Span> find_from_right(std::string_view text, std::string_view needle, std::int64_t most) {
  std::vector<Span> spans =
      find_from_left(std::string(text.rbegin(), text.rend()), std::string(needle.rbegin(), needle.rend()), most);
  std::ranges::reverse(spans);
  for (Span& span : spans) span = {text.size() - span.end, text.size() - span.begin};
  return spans;
}

/// The empty string occurs before each character and at the end.
std::vector<Span> find_empty(std::string_view text, std::int64_t most, Side side) {
  std::vector<std::size_t> offsets = character_offsets(text);
  if (most >= 0 && most < std::ssize(offsets)) {
    if (side == Side::kRight) offsets.erase(offsets.begin(), offsets.end() - most);
    offsets.resize(most);
  }
  Matches matches(most);
  for (const std::size_t offset : offsets) matches.add({offset, offset});
  return matches.take();
}

List split_at_spaces(std::string_view text, std::int64_t most, Side side) {
  Matches found(-1);
  std::size_t begin = 0;
  std::size_t end = 0;
  for (Characters characters(text); characters.next(); end += characters.text().size()) {
    if (!is_space(characters.code())) continue;
    if (end > begin) found.add({begin, end});
    begin = end + characters.text().size();
  }
  if (end > begin) found.add({begin, end});

  std::vector<Span> words = found.take();
  if (most >= 0 && most < std::ssize(words)) {
    if (side == Side::kRight) words.erase(words.begin(), words.end() - most - 1);
    words.resize(most + 1);
    (side == Side::kRight ? words.front().begin : words.back().end) = side == Side::kRight ? 0 : text.size();
  }
  List parts;
  for (const Span& word : words) parts.emplace_back(text.substr(word.begin, word.end - word.begin));
  return parts;
}

bool has_case(char32_t code) {
  const utf8proc_category_t category = utf8proc_category(static_cast<utf8proc_int32_t>(code));
  return category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_LT;
}

bool takes_capital(Case style, bool is_first, char32_t previous) {
  if (style == Case::kLower || style == Case::kUpper) return style == Case::kUpper;
  if (is_first || style == Case::kCapitalize) return is_first;
  if (style == Case::kTitleMethod) return !has_case(previous);
  return is_space(previous) || std::u32string_view(U"-({[<").find(previous) != std::u32string_view::npos;
}

}  // namespace

Characters::Characters(std::string_view text) : rest_(text) {}

bool Characters::next() {
  if (rest_.empty()) return false;
  const Utf8Character character = first_character(rest_);
  const bool marked = character.size < rest_.size() && rest_[character.size] == kQuoteMark;
  code_ = character.code;
  current_ = rest_.substr(0, character.size + (marked ? 1 : 0));
  rest_.remove_prefix(current_.size());
  spend(kWorkPerDecodedByte * current_.size());
  return true;
}

std::vector<std::size_t> character_offsets(std::string_view text) {
  std::vector<std::size_t> offsets = {0};
  for (Characters characters(text); characters.next();) offsets.push_back(offsets.back() + characters.text().size());
  return offsets;
}

bool is_space(char32_t code) { return is_white_space(code) || (code >= 0x1C && code <= 0x1F); }

std::string_view strip(std::string_view text, Side side, const Value& characters) {
  std::u32string set;
  if (!characters.is_missing()) {
    for (Characters each(characters.string()); each.next();) set += each.code();
  }
  const auto is_stripped = [&](std::string_view from) {
    spend(kWorkPerDecodedByte + set.size());
    const char32_t code = first_character(from).code;
    return characters.is_missing() ? is_space(code) : set.find(code) != std::u32string::npos;
  };
  for (Characters each(text); side != Side::kRight && each.next() && is_stripped(text);) {
    text.remove_prefix(each.text().size());
  }
  for (std::size_t at = text.size(); side != Side::kLeft && at-- > 0;) {
    if (is_continuation_byte(text[at]) || text[at] == kQuoteMark) continue;
    if (!is_stripped(text.substr(at))) break;
    text = text.substr(0, at);
  }
  return text;
}

std::vector<Span> find_all(std::string_view text, std::string_view needle, std::int64_t most, Side side) {
  if (needle.empty()) return find_empty(text, most, side);
  spend(text.size() + needle.size());
  const Unmarked plain(text);
  const Unmarked plain_needle(needle);
  if (plain_needle.text().empty()) return {};
  const auto find = side == Side::kRight ? find_from_right : find_from_left;
  std::vector<Span> spans = find(plain.text(), plain_needle.text(), most);
  for (Span& span : spans) span = {plain.marked_offset(span.begin), plain.marked_offset(span.end)};
  return spans;
}

List split(std::string_view text, const Value& separator, std::int64_t most, Side side) {
  if (separator.is_missing()) return split_at_spaces(text, most, side);
  if (separator.string().empty()) reject("cannot split at an empty separator");
  List parts;
  std::size_t done = 0;
  for (const Span& span : find_all(text, separator.string(), most, side)) {
    parts.emplace_back(text.substr(done, span.begin - done));
    done = span.end;
  }
  parts.emplace_back(text.substr(done));
  return parts;
}

List split_lines(std::string_view text, bool keep_ends) {
  constexpr std::u32string_view kLineEnds = U"\n\r\v\f\x1C\x1D\x1E\x85\u2028\u2029";
  List lines;
  std::size_t begin = 0;
  std::size_t at = 0;
  for (Characters characters(text); characters.next();) {
    const std::size_t end = std::exchange(at, at + characters.text().size());
    if (kLineEnds.find(characters.code()) == std::u32string_view::npos) continue;
    if (characters.code() == '\r' && text.substr(at).starts_with('\n') && characters.next()) {
      at += characters.text().size();
    }
    lines.emplace_back(text.substr(begin, (keep_ends ? at : end) - begin));
    begin = at;
  }
  if (begin < text.size()) lines.emplace_back(text.substr(begin));
  return lines;
}

std::string replace(std::string_view text, std::string_view old_text, std::string_view new_text, std::int64_t most) {
  TextBuilder out;
  std::size_t done = 0;
  for (const Span& span : find_all(text, old_text, most)) {
    out << text.substr(done, span.begin - done) << new_text;
    done = span.end;
  }
  return (out << text.substr(done)).take();
}

std::string change_case(std::string_view text, Case style) {
  std::string changed;
  char32_t previous = 0;
  for (Characters characters(text); characters.next(); previous = characters.code()) {
    const auto code = static_cast<utf8proc_int32_t>(characters.code());
    if (!takes_capital(style, changed.empty(), previous)) {
      append_utf8(changed, utf8proc_tolower(code));
    } else if (code == U'ß') {
      changed += "SS";
    } else {
      append_utf8(changed, utf8proc_toupper(code));
    }
    if (characters.text().back() == kQuoteMark) changed += kQuoteMark;
  }
  return changed;
}

}  // namespace foveal::jinja
