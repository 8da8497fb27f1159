// What follows `is`.

#include "text/jinja/builtins.h"
#include "text/jinja/error.h"
#include "text/jinja/operators.h"
#include "text/jinja/print.h"
#include "text/jinja/strings.h"

namespace foveal::jinja {
namespace {

bool is_sequence(const Value& value) {
  // Jinja's undefined value has a length and items, which is all that the test asks.
  return value.is(Value::kList) || value.is(Value::kTuple) || value.is(Value::kString) || value.is(Value::kDict) ||
         value.is(Value::kUndefined);
}

bool is_all_in_case(const Value& value, Case wanted, Case other) {
  const std::string text = to_text(value);
  return change_case(text, wanted) == text && change_case(text, other) != text;
}

struct Predicate {
  std::string_view name;
  bool (*accepts)(const Value&);
};

constexpr auto kPredicates = std::to_array<Predicate>({
    {"boolean", [](const Value& v) { return v.is(Value::kBool); }},
    {"callable", [](const Value& v) { return v.is(Value::kFunction) || v.is(Value::kUndefined); }},
    {"defined", [](const Value& v) { return !v.is(Value::kUndefined); }},
    {"even", [](const Value& v) { return equal(combine(v, "%", 2), 0); }},
    {"false", [](const Value& v) { return v.is(Value::kBool) && !v.is_true(); }},
    {"float", [](const Value& v) { return v.is(Value::kFloat); }},
    {"integer", [](const Value& v) { return v.is(Value::kInteger); }},
    {"iterable", [](const Value& v) { return is_sequence(v) || v.is(Value::kGenerator); }},
    {"lower", [](const Value& v) { return is_all_in_case(v, Case::kLower, Case::kUpper); }},
    {"mapping", [](const Value& v) { return v.is(Value::kDict); }},
    {"none", [](const Value& v) { return v.is(Value::kNone); }},
    {"number", [](const Value& v) { return v.is_number(); }},
    {"odd", [](const Value& v) { return equal(combine(v, "%", 2), 1); }},
    {"sequence", is_sequence},
    {"string", [](const Value& v) { return v.is(Value::kString); }},
    {"true", [](const Value& v) { return v.is(Value::kBool) && v.is_true(); }},
    {"undefined", [](const Value& v) { return v.is(Value::kUndefined); }},
    {"upper", [](const Value& v) { return is_all_in_case(v, Case::kUpper, Case::kLower); }},
});

struct Comparison {
  std::string_view name;
  std::string_view op;
};

constexpr auto kComparisons = std::to_array<Comparison>({
    {"eq", "=="},
    {"equalto", "=="},
    {"ne", "!="},
    {"lt", "<"},
    {"lessthan", "<"},
    {"le", "<="},
    {"gt", ">"},
    {"greaterthan", ">"},
    {"ge", ">="},
    {"in", "in"},
});

}  // namespace

bool apply_test(std::string_view name, const Value& subject, const Arguments& arguments) {
  spend(Budget::kStep);
  for (const Predicate& predicate : kPredicates) {
    if (predicate.name != name) continue;
    arguments.bind();
    return predicate.accepts(subject);
  }
  const auto other = [&] { return arguments.bind("other")[0]; };
  for (const Comparison& comparison : kComparisons) {
    if (comparison.name == name || comparison.op == name) return holds(subject, comparison.op, other());
  }
  if (name == "divisibleby") return equal(combine(subject, "%", other()), 0);
  if (name == "sameas") return subject.kind() == other().kind() && equal(subject, other());
  reject("the test '{}' is unknown", name);
}

}  // namespace foveal::jinja
