#pragma once

#include <string>
#include <string_view>

#include "text/schema/grammar.h"

// Regular expressions over plain text, which has no quotes or escapes.

namespace foveal::schema {

/// Adds the rule for the UTF-8 texts that match a pattern as a whole. Refuses a pattern that is malformed, that is not
/// supported, or that no text matches.
RuleId compile_pattern(std::string_view pattern, Grammar& grammar);

/// Matches only texts in which no validator finds `pattern`. Refuses what `PatternGraph` does.
std::string mismatch_pattern(std::string_view pattern);

/// Whether a rule with an automaton takes these bytes.
bool takes_text(const Rule& rule, std::string_view text);

}  // namespace foveal::schema
