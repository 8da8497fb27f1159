#pragma once

#include <vector>

#include "text/schema/conjunction.h"
#include "text/schema/outline.h"

namespace foveal::schema {

/// For each branch of a `oneOf`, a schema that keeps its values out of the other branches, by requiring a tag or by
/// leaving out a field. It is null where the branch needs none. Refuses branches that cannot be told apart.
std::vector<Json> tell_apart(const Branching& one_of, const Conjunction& all, Outliner& outliner, Grammar& grammar);

}  // namespace foveal::schema
