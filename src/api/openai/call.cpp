#include "api/openai/call.h"

#include "api/openai/messages.h"
#include "api/openai/reply.h"
#include "api/openai/tools.h"
#include "api/sampling.h"
#include "base/error.h"
#include "base/sampling_options.h"
#include "media/pages.h"

namespace foveal::api::openai {
namespace {

constexpr int kMostChoices = 128;
constexpr int kMostTopLogprobs = 20;
constexpr std::size_t kMostPrompts = 2048;
constexpr int kCompletionTokens = 16;

template <class Target, class Value>
void set_if_given(Target& target, const std::optional<Value>& value) {
  if (value) target = Value(*value);
}

std::string read_response_format(const Field& format, UnusedFields& unused) {
  const std::string& type = format["type"].text();
  unused.allow_only(format, {"type", type == "json_object" ? "schema" : type.c_str()});
  if (type == "text") return {};
  if (type != "json_object" && type != "json_schema")
    format["type"].refuse_as("must be text, json_object or json_schema");
  // With a schema, this is llama.cpp's form.
  if (type == "json_object") return format["schema"] ? format["schema"].object() : R"({"type": "object"})";
  unused.allow_only(format["json_schema"], {"name", "schema", "strict"});
  return format["json_schema"]["schema"].object();
}

/// Reads what both routes take. `own` names the fields that the route reads itself.
std::unique_ptr<Call> read_shared_fields(const Field& body, Request& request, const std::vector<std::string_view>& own,
                                         UnusedFields& unused) {
  std::vector<std::string_view> known = {"model", "n", "stream", "stream_options", "logprobs", "response_format"};
  known.insert(known.end(), own.begin(), own.end());
  for (const SamplingOption& option : sampling_options()) known.emplace_back(option.name);
  // These are for a provider's own books, and change no answer.
  known.insert(known.end(), {"user", "metadata", "store", "service_tier", "safety_identifier", "prompt_cache_key"});
  unused.allow_only(body, known);
  read_sampling(body, request.sampling, own);
  if (const Field format = body["response_format"]) request.schema = read_response_format(format, unused);
  if (const Field options = body["stream_options"]) unused.allow_only(options, {"include_usage"});
  auto call = std::make_unique<Call>();
  call->choices = body["n"].whole(1, kMostChoices).value_or(1);
  call->stream = body["stream"].flag().value_or(false);
  call->include_usage = body["stream_options"]["include_usage"].flag().value_or(false);
  if (body["model"] && !body["model"].text().empty()) call->model = body["model"].text();
  return call;
}

void read_media_options(const Field& body, Request& request, UnusedFields& unused) {
  const Field processor = body["mm_processor_kwargs"];
  if (processor) unused.allow_only(processor, {"min_pixels", "max_pixels", "fps", "use_audio_in_video"});
  for (const Field& place : {processor, body}) {
    set_if_given(request.min_pixels, place["min_pixels"].whole(1));
    set_if_given(request.max_pixels, place["max_pixels"].whole(1));
  }
  if (const Field pages = body["pages"]) request.pages = parse_pages(pages.text(), "pages");
  if (const Field password = body["password"]) request.password = password.text();
  set_if_given(request.trim_margins, body["trim_margins"].flag());
  set_if_given(request.clips.fps, processor["fps"].number(1e-6, 1e6));
  set_if_given(request.clips.audio, processor["use_audio_in_video"].flag());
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
  if (body["audio"] || (body["modalities"] && body["modalities"].value != Json::array({"text"}))) {
    body["modalities"].refuse_as("can only be text, as foveal does not speak");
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
  for (const Json& id : prompt.value) {
    request.prompt_token_ids.push_back(Field{id, prompt.where}.whole(0).value_or(-1));
  }
  return request;
}

}  // namespace

std::unique_ptr<api::Reply> Call::start_reply(std::string served_model) const {
  return std::make_unique<Reply>(*this, std::move(served_model));
}

std::unique_ptr<Call> read_chat_call(const Json& json, const Request& defaults, const MediaOpener& open) {
  const Field body{json, ""};
  Request request = defaults;
  UnusedFields unused;
  auto call = read_shared_fields(
      body, request,
      {"messages", "max_completion_tokens", "top_logprobs", "tools", "tool_choice", "parallel_tool_calls",
       "reasoning_effort", "chat_template_kwargs", "min_pixels", "max_pixels", "mm_processor_kwargs", "modalities",
       "pages", "password", "trim_margins", "continue_final_message", "add_generation_prompt", "prediction"},
      unused);
  refuse_missing_features(body);
  set_if_given(request.sampling.max_tokens, body["max_completion_tokens"].whole(1));
  request.scores = body["logprobs"].flag().value_or(false);
  request.logprobs = body["top_logprobs"].whole(0, kMostTopLogprobs).value_or(0);
  if (request.logprobs > 0 && !request.scores) body["top_logprobs"].refuse_as("needs logprobs to be true");
  request.split_reasoning = true;
  if (const Field effort = body["reasoning_effort"]) {
    request.reasoning_effort = effort.text();
    request.think = effort.text() != "none";
  }
  if (const Field variables = body["chat_template_kwargs"]) request.template_variables = variables.object();
  read_ending(body, request);
  if (const Field prediction = body["prediction"]) request.prediction = read_prediction(prediction, unused);
  request.tools = read_tool_use(body);
  read_media_options(body, request, unused);
  request.messages = read_messages(body["messages"], open, unused);
  unused.add_notice("the request", call->notices);
  call->prompts.push_back(std::move(request));
  return call;
}

std::unique_ptr<Call> read_completion_call(const Json& json, const Request& defaults, const MediaOpener& /*open*/) {
  const Field body{json, ""};
  Request request = defaults;
  UnusedFields unused;
  auto call = read_shared_fields(body, request, {"prompt", "max_tokens", "echo", "best_of", "suffix"}, unused);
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
  if (is_list &&
      prompt.value.size() * (request.schema.size() + 64 * request.sampling.logit_bias.size()) > (256 << 20)) {
    prompt.refuse_as("has too many items for so large a schema or logit_bias; send fewer at a time");
  }
  for (const Field& one : is_list ? prompt.items() : std::vector{prompt})
    call->prompts.push_back(with_prompt(request, one));
  unused.add_notice("the request", call->notices);
  return call;
}

}  // namespace foveal::api::openai
