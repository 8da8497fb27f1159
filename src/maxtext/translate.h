#pragma once

#include "foveal/options.h"
#include "foveal/request.h"
#include "maxtext/config.h"

// From MaxText's keys to the engine's terms.

namespace foveal::maxtext {

/// Without `weights` and `config`, which depend on what is fetched, and the ranks, which depend on the launch.
EngineOptions engine_options_of(const Config& config);

/// Reads the files that the keys name.
Request request_of(const Config& config);

/// For Orbax weights, the model that the keys describe. `published` is the tokenizer's config.json, or null; a
/// notice says if that has another RoPE base.
std::string config_for_orbax(const Config& config, Json published, std::vector<std::string>& notices);

/// For published weights, their own config.json with the user's overrides.
std::string config_for_published(const Config& config, Json published);

/// Whether a config.json is that of the model that the keys name, and not of another with the same tokenizer.
bool describes_named_model(const Config& config, Json published);

}  // namespace foveal::maxtext
