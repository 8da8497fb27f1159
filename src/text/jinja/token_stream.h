#pragma once

#include <algorithm>
#include <string_view>
#include <vector>

#include "text/jinja/error.h"
#include "text/jinja/lexer.h"

namespace foveal::jinja {

/// For tags, and for expressions. jinja2 itself runs out of stack at about 70 pairs of brackets.
inline constexpr int kMaxSyntaxDepth = 200;

/// The parsers' place in the tokens.
class TokenStream {
 public:
  /// `line` follows the work, so that it tells where an error was.
  TokenStream(std::vector<Token> tokens, int& line) : tokens_(std::move(tokens)), line_(line) {}

  const Token& peek(std::size_t ahead = 0) const { return tokens_[std::min(next_ + ahead, tokens_.size() - 1)]; }

  const Token& take() {
    const Token& token = peek();
    line_ = token.line;
    ++next_;
    return token;
  }

  /// Whether this name or operator comes next.
  bool at(std::string_view word, std::size_t ahead = 0) const {
    const Token& token = peek(ahead);
    return (token.kind == Token::kName || token.kind == Token::kOperator) && token.text == word;
  }

  bool skip(std::string_view word) {
    if (!at(word)) return false;
    take();
    return true;
  }

  void expect(std::string_view word) {
    if (!skip(word)) reject_next(fmt::format("'{}'", word));
  }

  const std::string& expect(Token::Kind kind, std::string_view description) {
    if (peek().kind != kind) reject_next(description);
    return take().text;
  }

  [[noreturn]] void reject_next(std::string_view expected) {
    reject("expected {}, but found '{}'", expected, take().text);
  }

  int line() const { return line_; }

 private:
  std::vector<Token> tokens_;
  std::size_t next_ = 0;
  int& line_;
};

}  // namespace foveal::jinja
