#pragma once

#include "base/json.h"

namespace foveal::maxtext {

/// Reads YAML as OmegaConf does, with YAML 1.1's booleans and numbers. Errors name `source`, and quote no text.
Json parse_yaml(const std::string& text, std::string_view source);

/// What a word without quotes means.
Json resolve_scalar(const std::string& word);

/// Maps merge key by key, and anything else is replaced.
void merge_into(Json& base, const Json& over);

}  // namespace foveal::maxtext
