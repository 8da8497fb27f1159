#pragma once

#include "foveal/request.h"
#include "text/schema/grammar.h"

namespace foveal::schema {

/// Adds the rule for the request's schema, its choices or its pattern. Refuses to have more than one of those.
RuleId answer_rule(const Request& request, Grammar& grammar);

}  // namespace foveal::schema
