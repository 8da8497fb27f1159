#include "api/anthropic/call.h"

#include "api/anthropic/messages.h"
#include "api/anthropic/reply.h"
#include "api/extensions.h"
#include "api/plain_call.h"
#include "api/sampling.h"

namespace foveal::api::anthropic {
namespace {

struct MessageCall final : Call {
  std::unique_ptr<api::Reply> start_reply(const ServedModel& served) const override {
    return std::make_unique<Reply>(*this, served);
  }
};

Tool read_tool(const Field& tool, UnusedFields& unused) {
  if (tool["type"] && tool["type"].text() != "custom") {
    tool["type"].refuse_as("must be custom, as foveal has no tools of its own; turn this tool off");
  }
  unused.allow_only(tool, {"type", "name", "description", "input_schema", "input_examples", "strict", "cache_control",
                           "eager_input_streaming", "defer_loading"});
  std::string description = tool["description"].text_if_given();
  for (const Field& example : tool["input_examples"].items_if_given()) description += "\nExample: " + example.object();
  return {tool["name"].text(), description, tool["input_schema"] ? tool["input_schema"].object() : "",
          tool["strict"].flag().value_or(false)};
}

ToolUse read_tool_use(const Field& body, UnusedFields& unused) {
  const Field choice = body["tool_choice"];
  ToolUse use{.parallel = choice["disable_parallel_tool_use"].flag() != true, .in_pieces = true};
  for (const Field& tool : body["tools"].items_if_given()) use.offered.push_back(read_tool(tool, unused));
  const std::string type = choice ? choice["type"].text() : "auto";
  if (type != "auto" && type != "any" && type != "tool" && type != "none") {
    choice["type"].refuse_as("must be auto, any, tool or none");
  }
  if (type != "auto") use.choice = type == "none" ? ToolUse::Choice::kNone : ToolUse::Choice::kRequired;
  if (type == "tool") {
    use.only = {choice["name"].text()};
    use.parallel = false;
  }
  return use;
}

void read_thinking(const Field& body, Request& request, UnusedFields& unused) {
  if (const Field thinking = body["thinking"]) {
    unused.allow_only(thinking, {"type", "budget_tokens", "display"});
    const std::string& type = thinking["type"].text();
    if (type != "enabled" && type != "adaptive" && type != "disabled") {
      thinking["type"].refuse_as("must be enabled, adaptive or disabled");
    }
    request.think = type != "disabled";
    if (type == "disabled" || request.reasoning_effort == "none") request.reasoning_effort.clear();
    set_if_given(request.max_reasoning_tokens, thinking["budget_tokens"].whole(0));
  }
  const Field effort = body["output_config"]["effort"];
  if (effort && request.think != false && request.reasoning_effort != "none") request.reasoning_effort = effort.text();
}

/// Says whether it binds the answer.
bool read_output_format(const Field& body, Request& request, UnusedFields& unused) {
  if (body["output_config"]) unused.allow_only(body["output_config"], {"format", "effort"});
  const Field format = body["output_format"] ? body["output_format"] : body["output_config"]["format"];
  if (!format) return false;
  if (format["type"].text() != "json_schema") format["type"].refuse_as("must be json_schema");
  set_schema(format["schema"], format["description"], request);
  return true;
}

// The chat template decides which earlier reasoning the model sees, so an edit that clears it has nothing to do.
void check_context_management(const Field& management, UnusedFields& unused) {
  for (const Field& edit : management["edits"].items_if_given()) {
    if (!edit["type"].text().starts_with("clear_thinking")) unused.cannot_honour(edit, "foveal edits no conversation");
  }
}

Json write_count(const PlainCall::Outcome& outcome) { return {{"input_tokens", outcome.usage.prompt_tokens}}; }

}  // namespace

std::unique_ptr<Call> read_call(const Json& json, const Request& defaults, const MediaOpener& open) {
  const Field body{json, ""};
  UnusedFields unused(UnusedFields::Lacking::kRefused);
  unused.allow_only(body,
                    with_chat_fields({"model", "messages", "system", "stream", "stop_sequences", "tools", "tool_choice",
                                      "thinking", "output_config", "output_format", "context_management",
                                      // These change no answer.
                                      "metadata", "cache_control", "service_tier", "speed", "inference_geo"}));
  auto call = std::make_unique<MessageCall>();
  call->model = model_in(body);
  call->stream = body["stream"].flag().value_or(false);
  Request& request = call->prompts.emplace_back(defaults);
  read_sampling(body, request.sampling);
  read_sampling_option("stop", body["stop_sequences"], request.sampling);
  read_chat_extensions(body, request, unused);
  read_thinking(body, request, unused);
  check_context_management(body["context_management"], unused);
  request.tools = read_tool_use(body, unused);
  request.messages = read_messages(body, open, unused);
  continue_last_answer(request);
  request.show_schema = true;
  read_structured_outputs(body, read_output_format(body, request, unused), request, unused);
  unused.report_to(*call);
  return call;
}

std::unique_ptr<Call> read_count_call(const Json& body, const Request& defaults, const MediaOpener& open) {
  auto call = std::make_unique<PlainCall>(Call::Work::kTokenize, Field{body, ""}, write_count);
  call->take_prompts_of(*read_call(body, defaults, open));
  return call;
}

}  // namespace foveal::api::anthropic
