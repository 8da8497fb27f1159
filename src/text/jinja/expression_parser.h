#pragma once

#include <string_view>

#include "text/jinja/syntax.h"
#include "text/jinja/token_stream.h"

namespace foveal::jinja {

/// Recursive descent, with Jinja's precedence: the functions run from the loosest binding to the tightest.
class ExpressionParser {
 public:
  explicit ExpressionParser(TokenStream& tokens) : tokens_(tokens) {}

  /// An expression, or several with commas between them. In the head of a `for`, an `if` is not part of it.
  Expression tuple(bool with_conditional = true);
  Expression expression();

  /// What `set`, `for` and `with` assign to.
  Expression target();

  /// One filter's name and arguments.
  Expression filter(Expression subject);

  Expression literal(Value value) const;

 private:
  Expression logic(Expression::Kind kind);
  Expression negation();
  Expression comparison();
  Expression arithmetic(std::size_t level);
  Expression unary(bool with_filters);
  Expression test(Expression subject);
  Expression postfix(Expression object);
  Expression subscript(Expression object);
  Expression primary();
  Expression number();
  Expression collection(Expression::Kind kind, std::string_view closing);
  void read_arguments(Expression& call);

  template <class... Operands>
  Expression node(Expression::Kind kind, std::string name, Operands... operands) const;

  TokenStream& tokens_;
  int depth_ = 0;
};

}  // namespace foveal::jinja
