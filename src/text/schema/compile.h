#pragma once

#include "base/json.h"
#include "text/schema/grammar.h"

namespace foveal::schema {

/// Adds the rule for JSON texts that are valid under a schema, with an object's fields in the schema's order.
/// Refuses a schema that is malformed, that allows nothing, or that has a keyword which cannot be enforced.
RuleId compile(const Json& schema, Grammar& grammar);

}  // namespace foveal::schema
