#include "api/ollama/protocol.h"

#include "api/extensions.h"
#include "api/json_text.h"

namespace foveal::api::ollama {
namespace {

/// A stream has one JSON object on each line.
class OllamaProtocol final : public Protocol {
 public:
  bool asks_for_stream(const Json& body) const override { return !body.contains("stream") || body["stream"] != false; }
  std::string_view stream_type() const override { return "application/x-ndjson"; }
  /// Clients parse every line, even an empty one. But the next object may have white space before it.
  std::string progress_frame(double /*fraction*/) const override { return " "; }

  Json error_body(const Failure& failure) const override { return {{"error", failure.message}}; }
  std::string error_frame(const Failure& failure) const override { return json_text(error_body(failure)) + "\n"; }

  std::optional<std::string> field_for(const NamedSetting& setting) const override {
    if (setting.name == "think" || setting.name == "reasoning_effort") return "`think`";
    if (setting.name == "raw") return "`raw`";
    if (setting.name == "max_tokens") return "`options.num_predict`";
    if (setting.name == "continue_final_message") return "a last message of the assistant's";
    return extension_for(setting);
  }
};

}  // namespace

const Protocol& protocol() {
  static const OllamaProtocol instance;
  return instance;
}

}  // namespace foveal::api::ollama
