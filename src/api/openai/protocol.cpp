#include "api/openai/protocol.h"

#include <fmt/format.h>

#include "api/events.h"
#include "api/extensions.h"

namespace foveal::api::openai {
namespace {

const char* error_type(int status) {
  if (status == 429) return "rate_limit_error";
  return status >= 500 ? "server_error" : "invalid_request_error";
}

Json null_if_empty(const std::string& text) { return text.empty() ? Json() : Json(text); }

}  // namespace

std::string_view Protocol::stream_type() const { return kEventStreamType; }

// A line that starts with a colon is a comment.
std::string Protocol::progress_frame(double fraction) const { return fmt::format(": progress {:.2f}\n\n", fraction); }

Json Protocol::error_body(const Failure& failure) const {
  return {{"error",
           {{"message", failure.message},
            {"type", error_type(failure.status)},
            {"param", null_if_empty(failure.field)},
            {"code", null_if_empty(failure.code)}}}};
}

std::string Protocol::error_frame(const Failure& failure) const { return event_of(error_body(failure)); }

std::optional<std::string> Protocol::field_for(const NamedSetting& setting) const {
  if (setting.name == "raw") return "/v1/completions";
  if (setting.name == "continue_final_message" || setting.name == "reasoning_effort" ||
      setting.name == "voice_temperature")
    return fmt::format("`{}`", setting.name);
  if (setting.name == "think") return setting.value == "false" ? "`reasoning_effort=none`" : "`reasoning_effort`";
  return extension_for(setting);
}

const api::Protocol& protocol() {
  static const Protocol instance;
  return instance;
}

}  // namespace foveal::api::openai
