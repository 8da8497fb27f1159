#pragma once

#include "base/json.h"

namespace foveal::maxtext {

/// What MaxText's file for a `model_name` says.
struct NamedModel {
  /// Refuses a name that is not of a Qwen3 that foveal runs.
  static NamedModel find(const std::string& name);

  std::string repository;  ///< On the Hugging Face hub.
  std::string type;        ///< As config.json's `model_type`.
  Json keys;
};

/// Every key that `apply_shape` reads.
std::vector<std::string> shape_keys();

/// A config.json of this type, with only what MaxText has no key for.
Json blank_config(const std::string& type);

/// Writes into a config.json those of `keys` that its type has a place for.
void apply_shape(const Json& keys, Json& config);

/// The part of a config.json that describes the decoder.
Json& text_config_of(Json& config);

}  // namespace foveal::maxtext
