#pragma once

#include <span>

#include "api/protocol.h"

namespace foveal::api::anthropic {

/// Its clients send this with every request.
inline constexpr std::string_view kVersionHeader = "anthropic-version";

const Protocol& protocol();

Json model_entry(const ServedModel& model);
Json model_list(std::span<const ServedModel> models);

}  // namespace foveal::api::anthropic
