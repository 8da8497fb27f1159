#include "api/responses/reply.h"

#include <ctime>

#include "api/events.h"
#include "api/openai/logprobs.h"
#include "api/responses/input.h"
#include "api/responses/protocol.h"
#include "api/result_json.h"

namespace foveal::api::responses {
namespace {

Json usage_of(const Result& result) {
  const std::size_t input = result.prompt_token_ids.size();
  return {{"input_tokens", input},
          {"input_tokens_details", {{"cached_tokens", result.cached_tokens}, {"cache_write_tokens", 0}}},
          {"output_tokens", result.token_ids.size()},
          {"output_tokens_details", {{"reasoning_tokens", result.reasoning_tokens}}},
          {"total_tokens", input + result.token_ids.size()}};
}

}  // namespace

Reply::Reply(const Call& call, std::string model)
    : BlockReply(call),
      call_(call),
      model_(std::move(model)),
      id_(std::string(kResponsePrefix) + new_id()),
      created_(std::time(nullptr)) {}

ToolIdentity Reply::tool_of(const Block& block) const {
  const auto found = call_.tools.find(block.name);
  return found != call_.tools.end() ? found->second : ToolIdentity{block.name};
}

std::string Reply::id_of_item(std::size_t index) const {
  constexpr const char* kPrefixes[] = {"rs", "msg", "fc"};
  return item_id(kPrefixes[blocks()[index].kind], id_, index);
}

Json Reply::part_of(const Block& block) {
  if (block.kind == Block::kReasoning) return {{"type", "reasoning_text"}, {"text", block.text}};
  return {{"type", "output_text"},
          {"text", block.text},
          {"annotations", Json::array()},
          {"logprobs", openai::logprob_entries(block.scores)}};
}

Json Reply::item_of(std::size_t index, bool is_done) const {
  const Block& block = blocks()[index];
  Json item = {{"id", id_of_item(index)},
               {"status", !is_done           ? "in_progress"
                          : block.is_cut_off ? "incomplete"
                                             : "completed"}};
  if (block.kind == Block::kCall) {
    const ToolIdentity tool = tool_of(block);
    item.update({{"call_id", item_id("call", id_, index)}, {"name", tool.name}});
    item.update(tool.is_custom ? Json{{"type", "custom_tool_call"}, {"input", custom_input_in(block.text)}}
                               : Json{{"type", "function_call"}, {"arguments", block.text}});
    if (!tool.name_space.empty()) item["namespace"] = tool.name_space;
    return item;
  }
  item.update(block.kind == Block::kText ? Json{{"type", "message"}, {"role", "assistant"}}
                                         : Json{{"type", "reasoning"}, {"summary", Json::array()}});
  item["content"] = is_done ? Json::array({part_of(block)}) : Json::array();
  return item;
}

Json Reply::response(std::string_view status) const {
  Json json = {{"id", id_},        {"object", "response"}, {"created_at", created_},
               {"model", model_},  {"status", status},     {"output", Json::array()},
               {"usage", nullptr}, {"error", nullptr},     {"incomplete_details", nullptr}};
  json.update(call_.settings);
  return json;
}

Json Reply::whole() {
  end_blocks();
  const Result& result = results().front();
  Json json = response(result.finish_reason == FinishReason::kStop ? "completed" : "incomplete");
  for (std::size_t index = 0; index < blocks().size(); ++index) json["output"].push_back(item_of(index, true));
  if (result.finish_reason == FinishReason::kLength) json["incomplete_details"] = {{"reason", "max_output_tokens"}};
  json["usage"] = usage_of(result);
  json.update({{"notices", notices()}, {"media", media_of(result)}, {"timings", timings_of(result)}});
  if (call_.store != nullptr && !call_.store->keep(id_, {json_text(json), call_.input})) {
    json["store"] = false;
    json["notices"].push_back("the response is not stored, as its conversation is larger than the whole store");
  }
  return json;
}

std::string Reply::event(const std::string& type, const Json& fields) {
  Json data = {{"type", "response." + type}, {"sequence_number", events_++}};
  data.update(fields);
  return named_event_of(data);
}

std::string Reply::item_event(const std::string& type, const Json& fields) {
  const std::size_t index = blocks().size() - 1;
  Json data = {{"item_id", id_of_item(index)}, {"output_index", index}};
  if (blocks().back().kind != Block::kCall) data["content_index"] = 0;
  data.update(fields);
  return event(type, data);
}

std::string Reply::opening_frames(int /*index*/, int /*prompt_tokens*/) {
  const Json fields = {{"response", response("in_progress")}};
  std::string frames = event("created", fields);
  return frames += event("in_progress", fields);
}

std::string Reply::start_frames() {
  const std::size_t index = blocks().size() - 1;
  std::string frames = event("output_item.added", {{"output_index", index}, {"item", item_of(index, false)}});
  if (blocks().back().kind == Block::kCall) return frames;
  return frames += item_event("content_part.added", {{"part", part_of(blocks().back())}});
}

std::string Reply::delta_frames(const std::string& more, std::span<const TokenScore> scores) {
  const Block::Kind kind = blocks().back().kind;
  if (kind == Block::kText)
    return item_event("output_text.delta", {{"delta", more}, {"logprobs", openai::logprob_entries(scores)}});
  if (kind == Block::kCall && tool_of(blocks().back()).is_custom) return {};
  return item_event(kind == Block::kCall ? "function_call_arguments.delta" : "reasoning_text.delta", {{"delta", more}});
}

std::string Reply::stop_frames() {
  const Block& block = blocks().back();
  std::string frames;
  if (block.kind == Block::kCall && tool_of(block).is_custom) {
    const std::string input = custom_input_in(block.text);
    frames = item_event("custom_tool_call_input.delta", {{"delta", input}});
    frames += item_event("custom_tool_call_input.done", {{"input", input}});
  } else if (block.kind == Block::kCall) {
    frames = item_event("function_call_arguments.done", {{"name", tool_of(block).name}, {"arguments", block.text}});
  } else {
    frames = block.kind == Block::kText
                 ? item_event("output_text.done",
                              {{"text", block.text}, {"logprobs", openai::logprob_entries(block.scores)}})
                 : item_event("reasoning_text.done", {{"text", block.text}});
    frames += item_event("content_part.done", {{"part", part_of(block)}});
  }
  const std::size_t index = blocks().size() - 1;
  return frames += event("output_item.done", {{"output_index", index}, {"item", item_of(index, true)}});
}

std::string Reply::closing_frames(int /*index*/) {
  std::string frames = end_blocks();
  Json json = whole();
  const std::string status = json["status"];
  return frames += event(status, {{"response", std::move(json)}});
}

// Some clients heed only the first event, and others only the second.
std::string Reply::failure_frames(const Failure& failure) {
  Json json = response("failed");
  json["error"] = {{"code", failure.status < 500 ? "invalid_prompt" : "server_error"}, {"message", failure.message}};
  std::string frames = event("failed", {{"response", std::move(json)}});
  return frames += error_event(failure, events_++);
}

}  // namespace foveal::api::responses
