#include "api/anthropic/protocol.h"

#include "api/events.h"
#include "api/extensions.h"
#include "api/openai/models.h"

namespace foveal::api::anthropic {
namespace {

const char* error_type(int status) {
  if (status == 401) return "authentication_error";
  if (status == 403) return "permission_error";
  if (status == 404) return "not_found_error";
  if (status == 413) return "request_too_large";
  if (status == 429) return "rate_limit_error";
  if (status == 503) return "overloaded_error";
  return status >= 500 ? "api_error" : "invalid_request_error";
}

class AnthropicProtocol final : public Protocol {
 public:
  std::string_view stream_type() const override { return kEventStreamType; }
  std::string progress_frame(double /*fraction*/) const override { return named_event_of({{"type", "ping"}}); }

  Json error_body(const Failure& failure) const override {
    // Agents look for these words, and then shorten the conversation.
    const char* start = failure.code == "context_length_exceeded" ? "prompt is too long: " : "";
    return {{"type", "error"}, {"error", {{"type", error_type(failure.status)}, {"message", start + failure.message}}}};
  }

  std::string error_frame(const Failure& failure) const override { return named_event_of(error_body(failure)); }

  std::optional<std::string> field_for(const NamedSetting& setting) const override {
    if (setting.name == "think") return "`thinking`";
    if (setting.name == "reasoning_effort") return "`output_config.effort`";
    if (setting.name == "continue_final_message") return "a last message of the assistant's";
    return extension_for(setting);
  }

  std::string_view key_header() const override { return "x-api-key"; }
};

}  // namespace

const Protocol& protocol() {
  static const AnthropicProtocol instance;
  return instance;
}

// The route is also OpenAI's, and a gateway may send the headers of both. So an entry has the fields of both.
Json model_entry(const ServedModel& model) {
  Json entry = openai::model_entry(model);
  entry.update({{"type", "model"},
                {"display_name", model.name},
                {"created_at", timestamp_of(model.started)},
                {"lifecycle", "active"},
                {"max_input_tokens", model.context}});
  return entry;
}

Json model_list(std::span<const ServedModel> models) {
  Json list = {{"object", "list"}, {"data", Json::array()}, {"has_more", false}};
  for (const ServedModel& model : models) list["data"].push_back(model_entry(model));
  list["first_id"] = models.empty() ? Json() : Json(models.front().name);
  list["last_id"] = models.empty() ? Json() : Json(models.back().name);
  return list;
}

}  // namespace foveal::api::anthropic
