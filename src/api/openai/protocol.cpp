#include "api/openai/protocol.h"

#include "api/openai/events.h"
#include "base/sampling_options.h"

namespace foveal::api::openai {
namespace {

const char* error_type(int status) {
  if (status == 429) return "rate_limit_error";
  return status >= 500 ? "server_error" : "invalid_request_error";
}

Json null_if_empty(const std::string& text) { return text.empty() ? Json() : Json(text); }

std::optional<std::string_view> field_named(std::string_view setting) {
  if (setting == "pages" || setting == "password" || setting == "continue_final_message") return setting;
  if (setting == "fps") return "mm_processor_kwargs.fps";
  if (setting == "audio") return "mm_processor_kwargs.use_audio_in_video";
  for (const SamplingOption& option : sampling_options()) {
    if (setting == option.name) return setting;
  }
  return {};
}

class OpenAiProtocol : public Protocol {
 public:
  bool asks_for_stream(const Json& body) const override { return body.contains("stream") && body["stream"] == true; }

  std::string_view stream_type() const override { return "text/event-stream"; }

  /// A line that starts with a colon is a comment.
  std::string progress_frame(double fraction) const override { return fmt::format(": progress {:.2f}\n\n", fraction); }

  Json error_body(const Failure& failure) const override {
    return {{"error",
             {{"message", failure.message},
              {"type", error_type(failure.status)},
              {"param", null_if_empty(failure.field)},
              {"code", null_if_empty(failure.code)}}}};
  }

  std::string error_frame(const Failure& failure) const override { return event_of(error_body(failure)); }

  std::optional<std::string> field_for(const NamedSetting& setting) const override {
    if (setting.name == "raw") return "/v1/completions";
    if (setting.name == "reasoning_effort") return "`reasoning_effort`";
    if (setting.name == "think") return setting.value == "false" ? "`reasoning_effort=none`" : "`reasoning_effort`";
    const std::optional<std::string_view> field = field_named(setting.name);
    if (!field) return {};
    return setting.value.empty() ? fmt::format("`{}`", *field) : fmt::format("`{}={}`", *field, setting.value);
  }
};

}  // namespace

const Protocol& protocol() {
  static const OpenAiProtocol instance;
  return instance;
}

}  // namespace foveal::api::openai
