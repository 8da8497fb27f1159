#pragma once

#include <functional>

#include "base/json.h"
#include "text/schema/grammar.h"

namespace foveal::schema {

/// Adds the rule for JSON texts that are valid under a schema, with an object's fields in the schema's order.
/// Refuses a schema that is malformed, that allows nothing, or that has a keyword which cannot be enforced.
RuleId compile(const Json& schema, Grammar& grammar);

/// How an object is written as a run of fields with no braces or commas. Its keys and strings are bare, and its other
/// values are JSON, or Python's `True`, `False` and `None`.
struct FieldForm {
  std::function<RuleId(RuleId key, RuleId value)> field;
  std::string key_pattern;
  /// What a string must match under this key, which is empty if the schema names none.
  std::function<std::vector<std::string>(std::string_view key)> string_patterns;
};

/// As `compile`, for the objects that are valid under a schema, in that form.
RuleId compile_fields(const Json& schema, const FieldForm& form, Grammar& grammar);

}  // namespace foveal::schema
