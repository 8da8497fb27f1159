#pragma once

#include "api/json_text.h"

// Server-sent events.

namespace foveal::api {

inline constexpr std::string_view kEventStreamType = "text/event-stream";

/// It has data and no name.
inline std::string event_of(const Json& data) { return "data: " + json_text(data) + "\n\n"; }

/// It is named by the `type` of its data.
inline std::string named_event_of(const Json& data) {
  return "event: " + data.at("type").get<std::string>() + "\n" + event_of(data);
}

}  // namespace foveal::api
