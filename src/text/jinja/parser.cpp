#include "text/jinja/parser.h"

#include <initializer_list>
#include <utility>

#include "text/jinja/expression_parser.h"

namespace foveal::jinja {
namespace {

using enum Statement::Kind;

class Parser {
 public:
  explicit Parser(TokenStream& tokens) : tokens_(tokens), expressions_(tokens) {}

  /// Reads statements up to the name of one of the tags in `ends`. With none, reads to the end.
  Block block(std::initializer_list<std::string_view> ends) {
    const Nesting nesting(depth_, kMaxSyntaxDepth);
    Block statements;
    while (true) {
      const Token& token = tokens_.take();
      if (token.kind == Token::kEnd) break;
      if (token.kind != Token::kTagBegin) {
        statements.push_back(print(token));
      } else if (std::ranges::any_of(ends, [&](std::string_view end) { return tokens_.at(end); })) {
        return statements;
      } else {
        statements.push_back(tag());
        end_tag();
      }
    }
    if (ends.size() > 0) reject("the template ends before its '{}'", *std::rbegin(ends));
    return statements;
  }

 private:
  void end_tag() { tokens_.expect(Token::kTagEnd, "'%}'"); }

  /// Reads from the end of the opening tag.
  Block body(std::initializer_list<std::string_view> ends) {
    tokens_.skip(":");
    end_tag();
    return block(ends);
  }

  /// Adds the only block, and reads the name of the closing tag.
  Statement with_body(Statement statement, std::string_view end) {
    statement.blocks.push_back(body({end}));
    tokens_.take();
    return statement;
  }

  /// The same, for a block that `break` and `continue` cannot leave.
  Statement with_closed_body(Statement statement, std::string_view end) {
    const bool was_in_loop = std::exchange(in_loop_, false);
    statement = with_body(std::move(statement), end);
    in_loop_ = was_in_loop;
    return statement;
  }

  Statement print(const Token& token) {
    Statement statement = {kPrint};
    const bool is_text = token.kind == Token::kText;
    statement.expressions.push_back(is_text ? expressions_.literal(token.text) : expressions_.tuple());
    if (!is_text) tokens_.expect(Token::kOutputEnd, "'}}'");
    return statement;
  }

  Statement tag() {
    const std::string& name = tokens_.expect(Token::kName, "a tag's name");
    if (name == "if") return if_tag();
    if (name == "for") return for_tag();
    if (name == "set") return set_tag();
    if (name == "macro") return macro_tag();
    if (name == "filter") return filter_tag();
    if (name == "with") return with_tag();
    // It marks the assistant's text for training, and prints its body.
    if (name == "generation") return with_closed_body({kWith}, "endgeneration");
    if (name != "break" && name != "continue") reject("the tag '{}' is unknown or out of place", name);
    if (!in_loop_) reject("'{}' is outside a loop", name);
    return {name == "break" ? kBreak : kContinue};
  }

  Statement if_tag() {
    Statement statement = {kIf};
    do {
      statement.expressions.push_back(expressions_.tuple());
      statement.blocks.push_back(body({"elif", "else", "endif"}));
    } while (tokens_.skip("elif"));
    if (tokens_.take().text == "endif") return statement;
    statement.expressions.push_back(expressions_.literal(true));
    return with_body(std::move(statement), "endif");
  }

  Statement for_tag() {
    Statement statement = {kFor};
    statement.expressions.push_back(expressions_.target());
    tokens_.expect("in");
    statement.expressions.push_back(expressions_.tuple(false));
    if (tokens_.skip("if")) statement.expressions.push_back(expressions_.expression());
    const bool was_in_loop = std::exchange(in_loop_, true);
    statement.blocks.push_back(body({"else", "endfor"}));
    in_loop_ = was_in_loop;
    if (tokens_.take().text == "else") return with_body(std::move(statement), "endfor");
    statement.blocks.emplace_back();
    return statement;
  }

  Expression block_filters(bool starts_with_name) {
    Expression result = {.kind = Expression::kBlockText, .line = tokens_.line()};
    while (std::exchange(starts_with_name, false) || tokens_.skip("|")) result = expressions_.filter(std::move(result));
    return result;
  }

  Statement set_tag() {
    Statement statement = {kSet};
    statement.expressions.push_back(expressions_.target());
    if (tokens_.skip("=")) {
      statement.expressions.push_back(expressions_.tuple());
      return statement;
    }
    statement.kind = kSetBlock;
    statement.expressions.push_back(block_filters(false));
    return with_closed_body(std::move(statement), "endset");
  }

  Statement filter_tag() {
    Statement statement = {kFilterBlock};
    statement.expressions.push_back(block_filters(true));
    return with_closed_body(std::move(statement), "endfilter");
  }

  Statement with_tag() {
    Statement statement = {kWith};
    while (tokens_.peek().kind != Token::kTagEnd) {
      if (!statement.expressions.empty()) tokens_.expect(",");
      statement.expressions.push_back(expressions_.target());
      tokens_.expect("=");
      statement.expressions.push_back(expressions_.expression());
    }
    return with_body(std::move(statement), "endwith");
  }

  Statement macro_tag() {
    Statement statement = {.kind = kMacro, .name = tokens_.expect(Token::kName, "a macro's name")};
    tokens_.expect("(");
    while (!tokens_.skip(")")) {
      const std::string& name = statement.parameters.emplace_back(tokens_.expect(Token::kName, "a parameter's name"));
      statement.expressions.push_back(tokens_.skip("=") ? expressions_.expression()
                                                        : expressions_.literal(Value::undefined(name)));
      if (!tokens_.at(")")) tokens_.expect(",");
    }
    return with_closed_body(std::move(statement), "endmacro");
  }

  TokenStream& tokens_;
  ExpressionParser expressions_;
  int depth_ = 0;
  bool in_loop_ = false;
};

}  // namespace

Block parse(std::string_view source, int& line) {
  TokenStream tokens(tokenize(source, line), line);
  return Parser(tokens).block({});
}

}  // namespace foveal::jinja
