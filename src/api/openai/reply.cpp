#include "api/openai/reply.h"

#include <fmt/format.h>

#include <ctime>

#include "api/events.h"
#include "api/openai/audio.h"
#include "api/openai/logprobs.h"
#include "api/result_json.h"

namespace foveal::api::openai {
namespace {

constexpr std::string_view kDoneEvent = "data: [DONE]\n\n";

}  // namespace

Reply::Reply(const Call& call, std::string model) : Reply(call, std::move(model), new_id(), std::time(nullptr)) {}

Reply::Reply(const Call& call, std::string model, std::string id, std::int64_t created)
    : api::Reply(call),
      call_(call),
      model_(std::move(model)),
      id_(std::move(id)),
      created_(created),
      sent_(call.answers()) {}

Json Reply::usage_json() const {
  const auto [prompt, cached, completion, prediction] = usage();
  Json counts = {{"prompt_tokens", prompt},
                 {"completion_tokens", completion},
                 {"total_tokens", prompt + completion},
                 {"prompt_tokens_details", {{"cached_tokens", cached}}}};
  if (prediction) counts["completion_tokens_details"] = json_of(*prediction);
  return counts;
}

Json Reply::envelope(Json choices) const {
  const char* chat_object = call_.stream ? "chat.completion.chunk" : "chat.completion";
  Json reply = {{"id", (call_.is_chat ? "chatcmpl-" : "cmpl-") + id_},
                {"object", call_.is_chat ? chat_object : "text_completion"},
                {"created", created_},
                {"model", model_},
                {"choices", std::move(choices)}};
  if (call_.stream && call_.include_usage) reply["usage"] = nullptr;
  return reply;
}

Json Reply::calls_json(int index, const std::vector<ToolCall>& calls, int first) const {
  Json list = Json::array();
  for (int number = first; const ToolCall& call : calls) {
    list.push_back({{"id", fmt::format("call_{}_{}_{}", id_, index, number)},
                    {"type", "function"},
                    {"function", {{"name", call.name}, {"arguments", call.arguments}}}});
    if (call_.stream) list.back()["index"] = number;
    ++number;
  }
  return list;
}

Json Reply::choice(int index, const Text& news, int first_call, int& characters) const {
  Json json = {{"index", index}};
  if (call_.is_chat) {
    Json message =
        call_.stream ? Json::object() : Json{{"role", "assistant"}, {"content", nullptr}, {"refusal", nullptr}};
    if (!news.text.empty() || (!call_.stream && news.tool_calls.empty())) message["content"] = news.text;
    if (!news.reasoning.empty()) message["reasoning_content"] = news.reasoning;
    if (!news.tool_calls.empty()) message["tool_calls"] = calls_json(index, news.tool_calls, first_call);
    json[call_.stream ? "delta" : "message"] = std::move(message);
  } else {
    json["text"] = news.text;
  }
  json["logprobs"] = nullptr;
  if (!news.scores.empty()) {
    json["logprobs"] = call_.is_chat ? chat_logprobs(news.scores) : completion_logprobs(news.scores, characters);
  }
  json["finish_reason"] = nullptr;
  return json;
}

void Reply::add_ending(int index, Json& choice) const {
  const Result& result = results()[index];
  const bool calls = result.finish_reason == FinishReason::kStop && !result.tool_calls.empty();
  choice["finish_reason"] = calls ? "tool_calls" : name_of(result.finish_reason);
  if (!result.boxes.empty()) choice["boxes"] = boxes_of(result);
  if (!result.markdown.empty()) choice["markdown"] = result.markdown;
}

void Reply::add_extensions(const Result& result, Json& reply) const {
  reply["notices"] = notices();
  reply["media"] = media_of(result);
  reply["timings"] = timings_of(result);
}

Json Reply::whole() {
  Json choices = Json::array();
  for (int index = 0; index < call_.answers(); ++index) {
    const Result& result = results()[index];
    int characters = 0;
    choices.push_back(choice(index, {result.text, result.reasoning, result.tool_calls, result.scores}, 0, characters));
    if (const auto format = call_.audio_format; format && (!result.speech.empty() || result.tool_calls.empty())) {
      choices.back()["message"]["audio"] = audio_of(result, *format, created_);
    }
    add_ending(index, choices.back());
  }
  Json reply = envelope(std::move(choices));
  reply["usage"] = usage_json();
  add_extensions(results().front(), reply);
  return reply;
}

std::string Reply::opening_frames(int index, int /*prompt_tokens*/) {
  if (!call_.is_chat) return {};
  int characters = 0;
  Json opening = choice(index, {}, 0, characters);
  opening["delta"] = {{"role", "assistant"}, {"content", ""}};
  // An answer that is only calls has no content, streamed or not.
  if (!call_.prompts.front().tools.offered.empty()) opening["delta"]["content"] = nullptr;
  return event_of(envelope(Json::array({std::move(opening)})));
}

std::string Reply::text_frames(int index, const Text& news) {
  if (!call_.stream) return {};
  Sent& so_far = sent_[index];
  Json more = choice(index, news, so_far.calls, so_far.characters);
  if (call_.audio_format && (!news.text.empty() || !news.speech.empty())) more["delta"]["audio"] = audio_of(news);
  if (!call_.prompts.front().tools.in_pieces) {
    so_far.calls += static_cast<int>(news.tool_calls.size());
  } else {
    more["delta"].erase("tool_calls");
    for (const auto& [name, arguments] : news.call_pieces) {
      Json& calls = more["delta"]["tool_calls"];
      if (name.empty()) {
        calls.push_back({{"index", so_far.calls - 1}, {"function", {{"arguments", arguments}}}});
      } else {
        calls.push_back(calls_json(index, {{name, arguments}}, so_far.calls++).front());
      }
    }
  }
  return event_of(envelope(Json::array({std::move(more)})));
}

std::string Reply::closing_frames(int index) {
  int characters = 0;
  Json closing = choice(index, {}, 0, characters);
  if (call_.audio_format && !results()[index].text.empty()) {
    closing["delta"]["audio"] = audio_ending(results()[index], created_);
  }
  add_ending(index, closing);
  Json reply = envelope(Json::array({std::move(closing)}));
  add_extensions(results()[index], reply);
  return event_of(reply);
}

std::string Reply::last_frames() {
  if (!call_.include_usage) return std::string(kDoneEvent);
  Json reply = envelope(Json::array());
  reply["usage"] = usage_json();
  return event_of(reply).append(kDoneEvent);
}

}  // namespace foveal::api::openai
