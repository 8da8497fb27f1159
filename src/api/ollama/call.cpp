#include "api/ollama/call.h"

#include "api/extensions.h"
#include "api/ollama/options.h"
#include "api/ollama/reply.h"
#include "api/openai/logprobs.h"
#include "api/openai/tools.h"
#include "api/plain_call.h"
#include "api/sampling.h"
#include "api/transcript.h"

namespace foveal::api::ollama {
namespace {

/// Pictures come before the text. foveal tells a file's kind from its content, so they may also be PDFs.
std::vector<Part> content_of(const Field& images, const Field& text, FileReader& files) {
  std::vector<Part> parts;
  for (const Field& image : images.items_if_given()) parts.emplace_back(files.from_base64(image.text(), image.where));
  parts.emplace_back(text.text_if_given());
  return parts;
}

void read_message(const Field& field, Transcript& transcript, FileReader& files, UnusedFields& unused) {
  unused.allow_only(field, {"role", "content", "images", "thinking", "tool_calls", "tool_call_id", "tool_name"});
  Message message{.role = role_in(field["role"]), .content = content_of(field["images"], field["content"], files)};
  if (std::string thinking = field["thinking"].text_if_given(); !thinking.empty())
    message.reasoning_content = std::move(thinking);
  transcript.add_result(field["tool_call_id"], std::move(message));
  for (const Field& call : field["tool_calls"].items_if_given()) {
    transcript.add_call(call["id"], {call["function"]["name"].text(), arguments_in(call["function"]["arguments"])});
  }
}

/// Says whether it binds the answer.
bool read_format(const Field& format, Request& request) {
  if (!format || (format.value.is_string() && format.text().empty())) return false;
  if (format.value.is_string() && format.text() != "json") format.refuse_as("must be json or a JSON Schema");
  format.value.is_string() ? set_any_object(request) : void(request.schema = format.object());
  return true;
}

void read_think(const Field& think, Request& request) {
  if (!think) return;
  request.reasoning_effort = think.value.is_string() ? think.text() : "";
  if (!think.value.is_string()) request.think = think.flag();
}

/// Reads what both routes take. `request` has its messages, if there are any.
std::unique_ptr<Call> finish_call(const Field& body, Request request, std::vector<std::string_view> own,
                                  UnusedFields& unused) {
  own.insert(own.end(), {"model", "stream", "options", "format", "think", "keep_alive", "logprobs", "top_logprobs",
                         "truncate", "shift"});
  unused.allow_only(body, with_chat_fields(std::move(own)));
  read_sampling(body, request.sampling);
  read_options(body["options"], request.sampling, unused);
  read_chat_extensions(body, request, unused);
  read_think(body["think"], request);
  request.scores = body["logprobs"].flag().value_or(false);
  request.logprobs = request.scores ? body["top_logprobs"].whole(0, openai::kMostTopLogprobs).value_or(0) : 0;
  request.split_reasoning = !request.raw;
  request.show_schema = true;
  read_structured_outputs(body, read_format(body["format"], request), request, unused);

  auto call = std::make_unique<Call>();
  call->model = model_in(body);
  call->keep_alive_s = read_keep_alive(body["keep_alive"]);
  call->stream = body["stream"].flag().value_or(true);
  if (request.messages.empty()) {
    call->work = Call::Work::kLoad;
  } else {
    call->prompts.push_back(std::move(request));
  }
  unused.report_to(*call);
  return call;
}

}  // namespace

std::unique_ptr<api::Reply> Call::start_reply(const ServedModel& served) const {
  return std::make_unique<Reply>(*this, model.value_or(served.name));
}

std::unique_ptr<Call> read_chat_call(const Json& json, const Request& defaults, const MediaOpener& open) {
  const Field body{json, ""};
  UnusedFields unused(UnusedFields::Lacking::kRefused);
  Transcript transcript;
  FileReader files(open);
  if (body["messages"]) {
    for (const Field& message : transcript.items_of(body["messages"])) read_message(message, transcript, files, unused);
  }
  Request request = defaults;
  request.messages = transcript.take();
  continue_last_answer(request);
  request.tools = openai::read_tool_use(body);
  return finish_call(body, std::move(request), {"messages", "tools", "tool_choice", "parallel_tool_calls"}, unused);
}

std::unique_ptr<Call> read_generate_call(const Json& json, const Request& defaults, const MediaOpener& open) {
  const Field body{json, ""};
  UnusedFields unused(UnusedFields::Lacking::kRefused);
  Request request = defaults;
  request.raw = body["raw"].flag().value_or(false);
  if (request.raw) {
    request.think.reset();
    request.reasoning_effort.clear();
  }
  if (!body["prompt"].text_if_given().empty() || !body["images"].value.empty()) {
    FileReader files(open);
    if (const std::string system = body["system"].text_if_given(); !system.empty()) {
      request.messages.push_back({.role = "system", .content = {system}});
    }
    request.messages.push_back({.role = "user", .content = content_of(body["images"], body["prompt"], files)});
  }
  std::unique_ptr<Call> call = finish_call(body, std::move(request), {"prompt", "system", "images", "raw"}, unused);
  call->is_chat = false;
  return call;
}

}  // namespace foveal::api::ollama
