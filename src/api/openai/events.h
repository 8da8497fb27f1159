#pragma once

#include "api/json_text.h"

// OpenAI's streams are server-sent events that have data and no name.

namespace foveal::api::openai {

inline constexpr std::string_view kDoneEvent = "data: [DONE]\n\n";

inline std::string event_of(const Json& data) { return "data: " + json_text(data) + "\n\n"; }

}  // namespace foveal::api::openai
