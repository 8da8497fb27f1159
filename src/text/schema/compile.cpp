#include "text/schema/compile.h"

#include "base/error.h"
#include "text/schema/compiler.h"

namespace foveal::schema {
namespace {

RuleId require_possible(RuleId rule, Grammar& grammar) {
  grammar.find_possible();
  if (!grammar.is_possible(rule)) refuse("no value fits the schema; check its bounds, and what it requires");
  return rule;
}

}  // namespace

RuleId compile(const Json& schema, Grammar& grammar) {
  return require_possible(Compiler(schema, grammar).value(std::vector<Clause>{{&schema, "#"}}), grammar);
}

RuleId compile_fields(const Json& schema, const FieldForm& form, Grammar& grammar) {
  return require_possible(Compiler(schema, grammar).fields(form), grammar);
}

}  // namespace foveal::schema
