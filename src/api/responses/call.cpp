#include "api/responses/call.h"

#include <algorithm>

#include "api/extensions.h"
#include "api/openai/logprobs.h"
#include "api/plain_call.h"
#include "api/responses/input.h"
#include "api/responses/reply.h"
#include "api/sampling.h"

namespace foveal::api::responses {
namespace {

/// Says whether it binds the answer.
bool read_text_format(const Field& text, Request& request, UnusedFields& unused) {
  if (text) unused.allow_only(text, {"format"});
  const Field format = text["format"];
  if (!format) return false;
  unused.allow_only(format, {"type", "name", "schema", "description", "strict"});
  const std::string& type = format["type"].text();
  if (type == "json_schema") {
    set_schema(format["schema"], format["description"], request);
  } else if (type == "json_object") {
    set_any_object(request);
  } else if (type != "text") {
    format["type"].refuse_as("must be text, json_object or json_schema");
  }
  return type != "text";
}

// A summary is never made, since the response has the reasoning itself.
void read_reasoning(const Field& reasoning, Request& request, UnusedFields& unused) {
  if (reasoning) unused.allow_only(reasoning, {"effort", "summary", "generate_summary", "context"});
  if (const Field effort = reasoning["effort"]) request.reasoning_effort = effort.text();
  if (const Field context = reasoning["context"]; context.value == "all_turns") {
    unused.cannot_honour(context, "the chat template decides which reasoning the model sees again");
  }
}

void read_logprobs(const Field& body, Request& request) {
  const auto is_logprobs = [](const Field& extra) { return extra.text() == "message.output_text.logprobs"; };
  request.logprobs = body["top_logprobs"].whole(0, openai::kMostTopLogprobs).value_or(0);
  request.scores = request.logprobs > 0 || std::ranges::any_of(body["include"].items_if_given(), is_logprobs);
}

Json settings_of(const Json& body) {
  Json settings = Json::parse(R"({
      "instructions": null, "max_output_tokens": null, "metadata": {}, "parallel_tool_calls": true,
      "previous_response_id": null, "reasoning": {"effort": null, "summary": null}, "store": true, "temperature": null,
      "text": {"format": {"type": "text"}}, "tool_choice": "auto", "tools": [], "top_logprobs": 0, "top_p": null})");
  for (const auto& [name, value] : settings.items()) {
    if (const Field given = Field{body, ""}[name]) value = given.value;
  }
  // A conversation that outgrows the context is refused, whatever the request allows.
  settings["truncation"] = "disabled";
  return settings;
}

Json write_count(const PlainCall::Outcome& outcome) {
  return {{"object", "response.input_tokens"}, {"input_tokens", outcome.usage.prompt_tokens}};
}

}  // namespace

std::unique_ptr<api::Reply> Call::start_reply(const ServedModel& served) const {
  return std::make_unique<Reply>(*this, served.name);
}

std::unique_ptr<Call> read_call(Store& store, const Json& json, const Request& defaults, const MediaOpener& open) {
  const Field body{json, ""};
  UnusedFields unused(UnusedFields::Lacking::kRefused);
  unused.allow_only(body, with_chat_fields({"model", "input", "instructions", "previous_response_id", "store", "stream",
                                            "max_output_tokens", "reasoning", "text", "tools", "tool_choice",
                                            "parallel_tool_calls", "include", "top_logprobs", "truncation",
                                            // These change no answer. The first counts only built-in tools.
                                            "max_tool_calls", "stream_options", "metadata", "client_metadata", "user",
                                            "service_tier", "safety_identifier", "prompt_cache_key",
                                            "prompt_cache_retention", "prompt_cache_options"}));
  auto call = std::make_unique<Call>();
  call->model = model_in(body);
  call->stream = body["stream"].flag().value_or(false);
  Request& request = call->prompts.emplace_back(defaults);
  read_sampling(body, request.sampling);
  set_if_given(request.sampling.max_tokens, body["max_output_tokens"].whole(1));
  read_logprobs(body, request);
  read_chat_extensions(body, request, unused);
  read_reasoning(body["reasoning"], request, unused);
  request.show_schema = true;
  read_structured_outputs(body, read_text_format(body["text"], request, unused), request, unused);

  std::size_t inherited = 0;
  const Json items = gather_items(body, store, defaults.on_memory, inherited);
  Input input = read_items(items, inherited, body["instructions"], open, unused);
  request.messages = std::move(input.messages);
  request.tools = read_tool_use(body, input.added_tools, call->tools);
  request.tools.in_pieces = true;
  call->settings = settings_of(json);
  if (body["store"].flag().value_or(true)) {
    call->store = &store;
    call->input = items.dump();
  }
  unused.report_to(*call);
  return call;
}

std::unique_ptr<api::Call> read_count_call(Store& store, const Json& body, const Request& defaults,
                                           const MediaOpener& open) {
  auto call = std::make_unique<PlainCall>(api::Call::Work::kTokenize, Field{body, ""}, write_count);
  call->take_prompts_of(*read_call(store, body, defaults, open));
  return call;
}

}  // namespace foveal::api::responses
