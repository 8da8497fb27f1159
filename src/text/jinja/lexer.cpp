#include "text/jinja/lexer.h"

#include <algorithm>
#include <charconv>
#include <cstdint>

#include "text/jinja/error.h"
#include "text/jinja/strings.h"
#include "text/text_file.h"
#include "text/utf8.h"

namespace foveal::jinja {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_name_character(char c) { return is_digit(c) || c == '_' || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z'); }

/// Jinja reads every line ending as "\n", and drops one at the very end.
std::string with_plain_newlines(std::string_view source) {
  std::string text = with_unix_line_ends(without_bom(source), LoneReturn::kEndsLine);
  if (text.ends_with('\n')) text.pop_back();
  return text;
}

/// The size of a tag that holds only `name`, up to its closing marks, or 0 if `text` starts otherwise.
std::size_t bare_tag_size(std::string_view text, std::string_view name) {
  if (!text.starts_with("{%")) return 0;
  std::string_view rest = text.substr(text.starts_with("{%-") || text.starts_with("{%+") ? 3 : 2);
  rest = strip(rest, Side::kLeft);
  if (!rest.starts_with(name)) return 0;
  rest = strip(rest.substr(name.size()), Side::kLeft);
  const bool closes = rest.starts_with("%}") || rest.starts_with("-%}") || rest.starts_with("+%}");
  return closes ? text.size() - rest.size() : 0;
}

class Lexer {
 public:
  Lexer(std::string_view source, int& line) : source_(source), rest_(source), line_(line) {}

  std::vector<Token> run() {
    while (!rest_.empty()) {
      read_text(next_opening());
      if (const std::size_t size = bare_tag_size(rest_, "raw")) {
        read_raw(size);
      } else if (rest_.starts_with("{#")) {
        skip_comment();
      } else if (!rest_.empty()) {
        read_tag(rest_.starts_with("{%"));
      }
    }
    add(Token::kEnd, "the end of the template");
    return std::move(tokens_);
  }

 private:
  void add(Token::Kind kind, std::string_view text) { tokens_.push_back({kind, std::string(text), line_}); }

  std::string_view take(std::size_t size) {
    const std::string_view taken = rest_.substr(0, size);
    line_ += static_cast<int>(std::ranges::count(taken, '\n'));
    rest_.remove_prefix(taken.size());
    return taken;
  }

  bool skip(std::string_view prefix) { return rest_.starts_with(prefix) && !take(prefix.size()).empty(); }
  void skip_spaces() { take(rest_.size() - strip(rest_, Side::kLeft).size()); }
  char peek(std::size_t ahead = 0) const { return ahead < rest_.size() ? rest_[ahead] : '\0'; }

  std::size_t next_opening() const {
    for (std::size_t at = 0; (at = rest_.find('{', at)) != kNowhere; ++at) {
      if (peek(at + 1) == '{' || peek(at + 1) == '%' || peek(at + 1) == '#') return at;
    }
    return rest_.size();
  }

  /// Reads up to an opening mark, less the white space that the mark removes.
  void read_text(std::size_t size) {
    const bool starts_line = rest_.size() == source_.size() || source_[source_.size() - rest_.size() - 1] == '\n';
    std::string_view text = rest_.substr(0, size);
    if (peek(size + 2) == '-') {
      text = strip(text, Side::kRight);
    } else if (size < rest_.size() && peek(size + 1) != '{' && peek(size + 2) != '+') {
      const std::size_t last_line = text.rfind('\n') + 1;
      const bool is_margin = (last_line > 0 || starts_line) && strip(text.substr(last_line), Side::kLeft).empty();
      if (is_margin) text = text.substr(0, last_line);
    }
    if (!text.empty()) add(Token::kText, text);
    take(size);
  }

  void skip_opening() { take(peek(2) == '-' || peek(2) == '+' ? 3 : 2); }

  /// Skips a closing mark, if one comes next, and the white space that it removes.
  bool skip_closing(std::string_view mark) {
    const char sign = peek() == '-' || (peek() == '+' && mark != "}}") ? peek() : '\0';
    if (!rest_.substr(sign != '\0' ? 1 : 0).starts_with(mark)) return false;
    take(mark.size() + (sign != '\0' ? 1 : 0));
    if (sign == '-') skip_spaces();
    if (sign == '\0' && mark != "}}") skip("\n");
    return true;
  }

  void skip_comment() {
    skip_opening();
    const std::size_t end = rest_.find("#}");
    if (end == kNowhere) reject("a comment is never closed");
    take(end > 0 && (peek(end - 1) == '-' || peek(end - 1) == '+') ? end - 1 : end);
    skip_closing("#}");
  }

  void read_raw(std::size_t tag_size) {
    take(tag_size);
    if (!skip("%}")) skip_closing("%}");  // trim_blocks does not apply here.
    for (std::size_t at = 0; (at = rest_.find("{%", at)) != kNowhere; ++at) {
      if (const std::size_t size = bare_tag_size(rest_.substr(at), "endraw")) {
        read_text(at);
        take(size);
        skip_closing("%}");
        return;
      }
    }
    reject("'raw' has no 'endraw'");
  }

  void read_tag(bool is_statement) {
    const std::string_view closing = is_statement ? "%}" : "}}";
    add(is_statement ? Token::kTagBegin : Token::kOutputBegin, rest_.substr(0, 2));
    skip_opening();
    open_braces_ = 0;
    for (skip_spaces(); open_braces_ > 0 || !skip_closing(closing); skip_spaces()) {
      if (rest_.empty()) reject("a tag lacks its closing {}", closing);
      read_token();
    }
    add(is_statement ? Token::kTagEnd : Token::kOutputEnd, closing);
  }

  void read_token() {
    if (is_digit(peek())) return read_number();
    if (peek() == '"' || peek() == '\'') return read_string();
    if (is_name_character(peek())) {
      return add(Token::kName, take(std::ranges::find_if_not(rest_, is_name_character) - rest_.begin()));
    }
    for (const std::string_view pair : {"**", "//", "==", "!=", "<=", ">="}) {
      if (skip(pair)) return add(Token::kOperator, pair);
    }
    if (std::string_view("+-*/%~[](){}<>=.:|,").find(peek()) == kNowhere) {
      reject("unexpected character '{}'", rest_.substr(0, first_character(rest_).size));
    }
    if (peek() == '{') ++open_braces_;
    if (peek() == '}') --open_braces_;
    add(Token::kOperator, take(1));
  }

  std::size_t digits_end(std::size_t at) const {
    while (is_digit(peek(at)) || (peek(at) == '_' && is_digit(peek(at + 1)))) ++at;
    return at;
  }

  void read_number() {
    const std::size_t whole_size = digits_end(0);
    std::size_t size = whole_size;
    const bool is_index = tokens_.back().kind == Token::kOperator && tokens_.back().text == ".";  // As in pairs.0.1
    if (!is_index && peek(size) == '.' && is_digit(peek(size + 1))) size = digits_end(size + 1);
    if (!is_index && (peek(size) | 0x20) == 'e') {
      const std::size_t exponent = size + (peek(size + 1) == '+' || peek(size + 1) == '-' ? 2 : 1);
      if (is_digit(peek(exponent))) size = digits_end(exponent);
    }
    add(size == whole_size ? Token::kInteger : Token::kFloat, replace(take(size), "_", "", -1));
  }

  void read_string() {
    const std::string_view quote = take(1);
    std::string text;
    while (!skip(quote)) {
      if (rest_.empty()) reject("a string is never closed");
      if (skip("\\")) {
        read_escape(text);
      } else {
        text += take(1);
      }
    }
    add(Token::kString, text);
  }

  void read_escape(std::string& text) {
    constexpr std::string_view kLetters = "\\'\"abfnrtv";
    if (const std::size_t index = kLetters.find(peek()); index != kNowhere) {
      text += "\\'\"\a\b\f\n\r\t\v"[index];
      take(1);
    } else if (peek() == 'x' || peek() == 'u' || peek() == 'U') {
      const char letter = take(1)[0];
      append_utf8(text, read_code(16, letter == 'x' ? 2 : letter == 'u' ? 4 : 8));
    } else if (peek() >= '0' && peek() <= '7') {
      append_utf8(text, read_code(8, 3));
    } else if (!skip("\n")) {
      text += '\\';
    }
  }

  char32_t read_code(int base, std::size_t most_digits) {
    const std::string_view digits = rest_.substr(0, most_digits);
    std::uint32_t code = 0;
    const std::size_t size = std::from_chars(digits.begin(), digits.end(), code, base).ptr - digits.begin();
    if ((base == 16 && size < most_digits) || code > 0x10FFFF || (code >= 0xD800 && code < 0xE000)) {
      reject("an escape in a string names no character");
    }
    take(size);
    return code;
  }

  std::string_view source_;
  std::string_view rest_;
  int& line_;
  int open_braces_ = 0;
  std::vector<Token> tokens_;
};

}  // namespace

std::vector<Token> tokenize(std::string_view source, int& line) {
  return Lexer(with_plain_newlines(source), line).run();
}

}  // namespace foveal::jinja
