#pragma once

#include <string_view>

#include "base/json.h"

namespace foveal::schema {

/// What a `$ref` within the same document points to. Null if there is no such place.
const Json* find_reference(const Json& root, std::string_view reference);

/// Whether a schema is `false`, or `{"not": {}}`, which is how Zod writes that.
bool allows_nothing(const Json& schema);

}  // namespace foveal::schema
