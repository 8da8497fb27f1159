#pragma once

#include "api/field.h"
#include "foveal/request.h"

namespace foveal::api::openai {

/// From a body's `tools`, `tool_choice` and `parallel_tool_calls`.
ToolUse read_tool_use(const Field& body);

}  // namespace foveal::api::openai
