#include "api/openai/call.h"

#include "api/extensions.h"
#include "api/openai/audio.h"
#include "api/openai/logprobs.h"
#include "api/openai/messages.h"
#include "api/openai/reply.h"
#include "api/openai/tools.h"
#include "api/plain_call.h"
#include "api/sampling.h"
#include "base/error.h"

namespace foveal::api::openai {
namespace {

constexpr int kMostChoices = 128;
constexpr std::size_t kMostPrompts = 2048;
constexpr int kCompletionTokens = 16;

/// Says whether it binds the answer.
bool read_response_format(const Field& format, Request& request, UnusedFields& unused) {
  if (!format) return false;
  const std::string& type = format["type"].text();
  unused.allow_only(format, {"type", type == "json_object" ? "schema" : type.c_str()});
  if (type == "text") {
    request.schema.clear();
    return false;
  }
  if (type != "json_object" && type != "json_schema")
    format["type"].refuse_as("must be text, json_object or json_schema");
  // A json_object with a schema is llama.cpp's form.
  const Field holder = type == "json_object" ? format : format["json_schema"];
  if (type == "json_schema") {
    unused.allow_only(holder, {"name", "schema", "strict", request.show_schema ? "description" : ""});
  }
  holder["schema"] ? set_schema(holder["schema"], holder["description"], request) : set_any_object(request);
  return true;
}

/// Reads what both routes take. `own` names the other fields that the route knows.
std::unique_ptr<Call> read_shared_fields(const Field& body, std::vector<std::string_view> own, UnusedFields& unused) {
  own.insert(own.end(), {"model", "n", "stream", "stream_options", "logprobs", "response_format"});
  // These are for a provider's own books, and change no answer.
  own.insert(own.end(), {"user", "metadata", "store", "service_tier", "safety_identifier", "prompt_cache_key"});
  unused.allow_only(body, own);
  if (const Field options = body["stream_options"]) unused.allow_only(options, {"include_usage"});
  auto call = std::make_unique<Call>();
  call->choices = body["n"].whole(1, kMostChoices).value_or(1);
  call->stream = body["stream"].flag().value_or(false);
  call->include_usage = body["stream_options"]["include_usage"].flag().value_or(false);
  call->model = model_in(body);
  return call;
}

void read_answer_form(const Field& body, Request& request, UnusedFields& unused) {
  read_structured_outputs(body, read_response_format(body["response_format"], request, unused), request, unused);
}

std::string read_prediction(const Field& prediction, UnusedFields& unused) {
  unused.allow_only(prediction, {"type", "content"});
  if (prediction["type"].text() != "content") prediction["type"].refuse_as("must be content");
  const Field content = prediction["content"];
  if (!content.value.is_array()) return content.text();
  std::string text;
  for (const Field& part : content.items()) {
    unused.allow_only(part, {"type", "text"});
    if (part["type"].text() != "text") part["type"].refuse_as("must be text");
    text += part["text"].text();
  }
  return text;
}

/// How the prompt ends.
void read_ending(const Field& body, Request& request) {
  request.continue_final_message = body["continue_final_message"].flag().value_or(false);
  const Field opens_answer = body["add_generation_prompt"];
  if (request.continue_final_message && opens_answer.flag() == true) {
    opens_answer.refuse_as("contradicts continue_final_message; set one of them");
  }
  if (opens_answer.flag() != false) return;
  Json variables = request.template_variables.empty() ? Json::object() : Json::parse(request.template_variables);
  variables["add_generation_prompt"] = false;
  request.template_variables = variables.dump();
}

void refuse_missing_features(const Field& body) {
  for (const char* key : {"functions", "function_call"}) {
    if (body[key]) body[key].refuse_as("is the older form, which is not supported; use tools and tool_choice");
  }
}

Request with_prompt(Request request, const Field& prompt) {
  if (prompt.value.is_string()) {
    request.raw = true;
    request.messages = {{.role = "user", .content = {prompt.text()}}};
    return request;
  }
  if (!prompt.value.is_array()) prompt.must_be("a string or a list of token ids");
  if (prompt.value.empty()) prompt.refuse_as("is empty");
  request.prompt_token_ids = prompt.token_ids();
  return request;
}

}  // namespace

std::unique_ptr<api::Reply> Call::start_reply(const ServedModel& served) const {
  return std::make_unique<Reply>(*this, served.name);
}

std::unique_ptr<Call> read_chat_call(const Json& json, const Request& defaults, const MediaOpener& open) {
  const Field body{json, ""};
  Request request = defaults;
  UnusedFields unused;
  auto call = read_shared_fields(
      body,
      with_chat_fields({"messages", "max_completion_tokens", "top_logprobs", "tools", "tool_choice",
                        "parallel_tool_calls", "tool_stream", "reasoning_effort", "modalities", "audio",
                        "voice_temperature", "continue_final_message", "add_generation_prompt", "prediction"}),
      unused);
  read_sampling(body, request.sampling);
  refuse_missing_features(body);
  call->audio_format = read_audio_request(body, call->stream, request, unused);
  set_if_given(request.sampling.max_tokens, body["max_completion_tokens"].whole(1));
  request.scores = body["logprobs"].flag().value_or(false);
  request.logprobs = body["top_logprobs"].whole(0, kMostTopLogprobs).value_or(0);
  if (request.logprobs > 0 && !request.scores) body["top_logprobs"].refuse_as("needs logprobs to be true");
  if (const Field effort = body["reasoning_effort"]) {
    request.reasoning_effort = effort.text();
    request.think = effort.text() != "none";
  }
  read_chat_extensions(body, request, unused);
  read_ending(body, request);
  if (const Field prediction = body["prediction"]) request.prediction = read_prediction(prediction, unused);
  request.tools = read_tool_use(body);
  request.tools.in_pieces = body["tool_stream"].flag() == true && call->stream;
  read_answer_form(body, request, unused);
  request.messages = read_messages(body["messages"], open, unused);
  unused.report_to(*call);
  call->prompts.push_back(std::move(request));
  return call;
}

std::unique_ptr<Call> read_completion_call(const Json& json, const Request& defaults, const MediaOpener& /*open*/) {
  const Field body{json, ""};
  Request request = defaults;
  UnusedFields unused;
  auto call = read_shared_fields(body, with_answer_fields({"prompt", "echo", "best_of", "suffix"}), unused);
  read_sampling(body, request.sampling, std::array<std::string_view, 1>{"max_tokens"});
  request.show_schema = false;
  read_answer_form(body, request, unused);
  call->is_chat = false;
  if (body["suffix"] && !body["suffix"].text().empty()) body["suffix"].refuse_as("is not supported");
  if (body["best_of"].whole(1) > call->choices) body["best_of"].refuse_as("is not supported above n");
  request.think.reset();
  request.reasoning_effort.clear();
  request.echo = body["echo"].flag().value_or(false);
  request.sampling.max_tokens = body["max_tokens"].whole(request.echo ? 0 : 1).value_or(kCompletionTokens);
  request.scores = static_cast<bool>(body["logprobs"]);
  request.logprobs = body["logprobs"].whole(0, kMostTopLogprobs).value_or(0);

  const Field prompt = body["prompt"];
  const bool is_list = prompt.value.is_array() && !prompt.value.empty() && !prompt.value.front().is_number();
  if (is_list && prompt.value.size() > kMostPrompts)
    prompt.refuse_as(fmt::format("has more than the limit of {}", kMostPrompts));
  std::size_t copied = request.schema.size() + request.pattern.size() + 64 * request.sampling.logit_bias.size();
  for (const std::string& choice : request.choices) copied += sizeof(std::string) + choice.size();
  if (is_list && prompt.value.size() * copied > (256 << 20)) {
    prompt.refuse_as("has too many items for so large a schema or logit_bias; send fewer at a time");
  }
  for (const Field& one : is_list ? prompt.items() : std::vector{prompt})
    call->prompts.push_back(with_prompt(request, one));
  unused.report_to(*call);
  return call;
}

}  // namespace foveal::api::openai
