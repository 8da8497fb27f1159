#include "text/jinja/expression_parser.h"

#include <array>
#include <charconv>

namespace foveal::jinja {
namespace {

using enum Expression::Kind;

/// A chain such as a + b + c grows deep without the parser recursing, and destroying it recurses.
void attach(Expression& parent, Expression operand) {
  parent.height = std::max(parent.height, operand.height + 1);
  check_depth(parent.height, kMaxSyntaxDepth);
  parent.operands.push_back(std::move(operand));
}

void check_assignable(const Expression& target) {
  if (target.kind == kTuple) {
    for (const Expression& part : target.operands) check_assignable(part);
  } else if (target.kind != kVariable) {
    reject("only names can be assigned to");
  }
}

template <class Number>
Number parse_number(std::string_view text) {
  Number number = 0;
  if (std::from_chars(text.begin(), text.end(), number).ec != std::errc()) {
    reject("the number {} is out of range", text);
  }
  return number;
}

}  // namespace

template <class... Operands>
Expression ExpressionParser::node(Expression::Kind kind, std::string name, Operands... operands) const {
  Expression result = {.kind = kind, .line = tokens_.line(), .name = std::move(name)};
  (attach(result, std::move(operands)), ...);
  return result;
}

Expression ExpressionParser::literal(Value value) const {
  return {.kind = kLiteral, .line = tokens_.line(), .value = std::move(value)};
}

Expression ExpressionParser::tuple(bool with_conditional) {
  const auto item = [&] { return with_conditional ? expression() : logic(kOr); };
  Expression first = item();
  if (!tokens_.at(",")) return first;
  Expression result = node(kTuple, "", std::move(first));
  while (tokens_.skip(",")) {
    if (tokens_.at(")") || tokens_.peek().kind == Token::kTagEnd || tokens_.peek().kind == Token::kOutputEnd) break;
    attach(result, item());
  }
  return result;
}

Expression ExpressionParser::target() {
  Expression result = primary();
  if (result.kind == kVariable && tokens_.skip(".")) {
    return node(kAttribute, tokens_.expect(Token::kName, "a name"), std::move(result));
  }
  if (tokens_.at(",")) result = node(kTuple, "", std::move(result));
  while (tokens_.skip(",")) attach(result, primary());
  check_assignable(result);
  return result;
}

Expression ExpressionParser::expression() {
  const Nesting nesting(depth_, kMaxSyntaxDepth);
  Expression result = logic(kOr);
  while (tokens_.skip("if")) {
    Expression condition = logic(kOr);
    Expression otherwise = tokens_.skip("else") ? expression() : literal({});
    result = node(kConditional, "", std::move(condition), std::move(result), std::move(otherwise));
  }
  return result;
}

Expression ExpressionParser::logic(Expression::Kind kind) {
  const auto operand = [&] { return kind == kOr ? logic(kAnd) : negation(); };
  Expression result = operand();
  while (tokens_.skip(kind == kOr ? "or" : "and")) result = node(kind, "", std::move(result), operand());
  return result;
}

Expression ExpressionParser::negation() {
  if (!tokens_.skip("not")) return comparison();
  const Nesting nesting(depth_, kMaxSyntaxDepth);
  return node(kNot, "", negation());
}

Expression ExpressionParser::comparison() {
  const auto at_operator = [&] {
    constexpr std::array<std::string_view, 7> kOperators = {"==", "!=", "<", "<=", ">", ">=", "in"};
    return std::ranges::any_of(kOperators, [&](std::string_view op) { return tokens_.at(op); }) ||
           (tokens_.at("not") && tokens_.at("in", 1));
  };
  Expression first = arithmetic(0);
  if (!at_operator()) return first;
  Expression result = node(kComparison, "", std::move(first));
  while (at_operator()) {
    result.labels.emplace_back(tokens_.skip("not") ? "not " : "");
    result.labels.back() += tokens_.take().text;
    attach(result, arithmetic(0));
  }
  return result;
}

Expression ExpressionParser::arithmetic(std::size_t level) {
  static constexpr std::array<std::array<std::string_view, 4>, 4> kLevels = {
      {{"+", "-"}, {"~"}, {"*", "/", "//", "%"}, {"**"}}};
  if (level == kLevels.size()) return unary(true);
  Expression result = arithmetic(level + 1);
  while (std::ranges::any_of(kLevels[level], [&](std::string_view op) { return tokens_.at(op); })) {
    result = node(kArithmetic, tokens_.take().text, std::move(result));
    attach(result, arithmetic(level + 1));
  }
  return result;
}

Expression ExpressionParser::unary(bool with_filters) {
  Expression result;
  if (tokens_.at("-") || tokens_.at("+")) {
    const Nesting nesting(depth_, kMaxSyntaxDepth);
    result = node(kArithmetic, tokens_.take().text, literal(0));
    attach(result, unary(false));
  } else {
    result = postfix(primary());
  }
  while (with_filters && (tokens_.at("|") || tokens_.at("is"))) {
    result = tokens_.take().text == "|" ? filter(std::move(result)) : test(std::move(result));
  }
  return result;
}

Expression ExpressionParser::filter(Expression subject) {
  Expression result = node(kFilter, tokens_.expect(Token::kName, "a filter's name"), std::move(subject));
  if (tokens_.skip("(")) read_arguments(result);
  return result;
}

Expression ExpressionParser::test(Expression subject) {
  const bool negated = tokens_.skip("not");
  Expression result = node(kTest, tokens_.expect(Token::kName, "a test's name"), std::move(subject));
  const Token::Kind next = tokens_.peek().kind;
  const bool at_value = (next >= Token::kName && next <= Token::kFloat) || tokens_.at("[") || tokens_.at("{");
  if (tokens_.skip("(")) {
    read_arguments(result);
  } else if (at_value && !tokens_.at("else") && !tokens_.at("or") && !tokens_.at("and")) {
    attach(result, postfix(primary()));
  }
  if (negated) result = node(kNot, "", std::move(result));
  return result;
}

void ExpressionParser::read_arguments(Expression& call) {
  while (!tokens_.skip(")")) {
    if (tokens_.peek().kind == Token::kName && tokens_.at("=", 1)) {
      call.labels.push_back(tokens_.take().text);
      tokens_.take();
    } else if (!call.labels.empty()) {
      tokens_.reject_next("a named argument");
    }
    attach(call, expression());
    if (!tokens_.at(")")) tokens_.expect(",");
  }
}

Expression ExpressionParser::postfix(Expression object) {
  while (true) {
    if (tokens_.skip("[")) {
      object = subscript(std::move(object));
    } else if (tokens_.skip("(")) {
      object = node(kCall, "", std::move(object));
      read_arguments(object);
    } else if (!tokens_.skip(".")) {
      return object;
    } else if (tokens_.peek().kind == Token::kInteger) {
      object = node(kItem, "", std::move(object), number());
    } else {
      object = node(kAttribute, tokens_.expect(Token::kName, "an attribute's name"), std::move(object));
    }
  }
}

Expression ExpressionParser::subscript(Expression object) {
  const auto bound = [&] { return tokens_.at(":") || tokens_.at("]") ? literal(Value::none()) : expression(); };
  Expression result = node(kItem, "", std::move(object), bound());
  if (tokens_.skip(":")) {
    result.kind = kSlice;
    attach(result, bound());
    attach(result, tokens_.skip(":") ? bound() : literal(Value::none()));
  }
  tokens_.expect("]");
  return result;
}

Expression ExpressionParser::primary() {
  const Token::Kind kind = tokens_.peek().kind;
  if (kind == Token::kInteger || kind == Token::kFloat) return number();
  if (kind == Token::kString) {
    std::string text;
    while (tokens_.peek().kind == Token::kString) text += tokens_.take().text;
    return literal(std::move(text));
  }
  if (tokens_.skip("[")) return collection(kList, "]");
  if (tokens_.skip("{")) return collection(kDict, "}");
  if (tokens_.skip("(")) {
    Expression inner = tokens_.at(")") ? node(kTuple, "") : tuple();
    tokens_.expect(")");
    return inner;
  }
  const std::string& name = tokens_.expect(Token::kName, "a value");
  if (name == "true" || name == "True") return literal(true);
  if (name == "false" || name == "False") return literal(false);
  if (name == "none" || name == "None") return literal(Value::none());
  return node(kVariable, name);
}

Expression ExpressionParser::number() {
  const Token& token = tokens_.take();
  return token.kind == Token::kFloat ? literal(parse_number<double>(token.text))
                                     : literal(parse_number<std::int64_t>(token.text));
}

Expression ExpressionParser::collection(Expression::Kind kind, std::string_view closing) {
  Expression result = node(kind, "");
  while (!tokens_.skip(closing)) {
    attach(result, expression());
    if (kind == kDict) {
      tokens_.expect(":");
      attach(result, expression());
    }
    if (!tokens_.at(closing)) tokens_.expect(",");
  }
  return result;
}

}  // namespace foveal::jinja
