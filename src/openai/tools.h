#pragma once

#include "foveal/request.h"
#include "openai/field.h"

namespace foveal::openai {

/// From a body's `tools`, `tool_choice` and `parallel_tool_calls`.
ToolUse read_tool_use(const Field& body);

}  // namespace foveal::openai
