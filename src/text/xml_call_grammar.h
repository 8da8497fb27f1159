#pragma once

#include <string_view>

#include "base/json.h"
#include "text/schema/grammar.h"

// Rules for the parameters of a call in the XML form. `call_end` is the call's closing tag.

namespace foveal::xml_call {

/// Any parameters that `parse` can read.
schema::RuleId any_parameters(std::string_view call_end, schema::Grammar& grammar);

/// Parameters from which `parse` makes arguments that fit the schema. Refuses what `schema::compile_fields` does.
schema::RuleId parameters_of(const Json& schema, std::string_view call_end, schema::Grammar& grammar);

}  // namespace foveal::xml_call
