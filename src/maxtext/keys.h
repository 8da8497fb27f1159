#pragma once

#include "base/json.h"

// What foveal knows of MaxText's keys. Any other is for training or for TPUs, and is ignored.

namespace foveal::maxtext {

/// The keys that are honoured, with their defaults. Those of a model's shape are in models.h.
const Json& honoured_keys();

/// The keys that would change the answer, each with the one value that foveal has.
const Json& fixed_keys();

bool is_known_key(const std::string& key);

/// Refuses an unknown key that is a slip of the finger away from a known one.
void refuse_near_miss(const std::string& key);

}  // namespace foveal::maxtext
