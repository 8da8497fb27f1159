#include "api/responses/protocol.h"

#include "api/events.h"
#include "api/extensions.h"
#include "api/openai/protocol.h"

namespace foveal::api::responses {
namespace {

class ResponsesProtocol final : public openai::Protocol {
 public:
  std::string error_frame(const Failure& failure) const override { return error_event(failure, 0); }

  std::optional<std::string> field_for(const NamedSetting& setting) const override {
    if (setting.name == "think" || setting.name == "reasoning_effort") return "`reasoning.effort`";
    return setting.name == "max_tokens" ? "`max_output_tokens`" : extension_for(setting);
  }
};

}  // namespace

const Protocol& protocol() {
  static const ResponsesProtocol instance;
  return instance;
}

// The event's type has the error's fields at the top, but OpenAI's clients raise it only if it also has an `error`.
std::string error_event(const Failure& failure, int sequence_number) {
  const Json error = protocol().error_body(failure)["error"];
  return named_event_of({{"type", "error"},
                         {"sequence_number", sequence_number},
                         {"code", error["code"]},
                         {"message", error["message"]},
                         {"param", error["param"]},
                         {"error", error}});
}

}  // namespace foveal::api::responses
