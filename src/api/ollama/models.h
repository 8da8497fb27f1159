#pragma once

#include <span>

#include "api/protocol.h"

namespace foveal::api::ollama {

/// For /api/tags.
Json model_list(std::span<const ServedModel> models);
/// For /api/ps, which has only those that are loaded.
Json loaded_list(std::span<const ServedModel> models);

/// For /api/show.
std::optional<std::string> shown_model_in(const Json& body);
Json model_description(const ServedModel& model);

Json version();

}  // namespace foveal::api::ollama
