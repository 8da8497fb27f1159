#include "api/anthropic/reply.h"

#include <fmt/format.h>

#include <algorithm>

#include "api/events.h"
#include "api/result_json.h"
#include "base/error.h"

namespace foveal::api::anthropic {
namespace {

/// Anthropic's proves where reasoning came from. Some clients drop reasoning that has none, and nothing here reads it.
constexpr std::string_view kSignature = "foveal";

}  // namespace

Json Reply::block_of(std::size_t index) const {
  const Block& block = blocks()[index];
  if (block.kind == Block::kText) return {{"type", "text"}, {"text", block.text}};
  if (block.kind == Block::kReasoning) {
    return {{"type", "thinking"}, {"thinking", block.text}, {"signature", block.text.empty() ? "" : kSignature}};
  }
  Json input = Json::object();
  try {
    if (!block.text.empty() && !block.is_cut_off) input = parse_json(block.text, "the arguments");
  } catch (const InputError& error) {
    fail("the model wrote a tool call that cannot be passed on, as {}; try again", error.what());
  }
  return {{"type", "tool_use"},
          {"id", fmt::format("toolu_{}_{}", id_, index)},
          {"name", block.name},
          {"input", std::move(input)}};
}

Json Reply::message(Json usage) const {
  return {{"id", "msg_" + id_},       {"type", "message"},        {"role", "assistant"},
          {"model", model_},          {"content", Json::array()}, {"stop_reason", nullptr},
          {"stop_sequence", nullptr}, {"usage", std::move(usage)}};
}

Json Reply::ending() const {
  const Result& result = results().front();
  const char* reason = result.tool_calls.empty() ? "end_turn" : "tool_use";
  if (result.tool_calls.empty() && !result.stop_string.empty()) reason = "stop_sequence";
  if (result.finish_reason != FinishReason::kStop || std::ranges::any_of(result.tool_calls, &ToolCall::is_cut_off)) {
    const bool is_full = std::ssize(result.prompt_token_ids) + std::ssize(result.token_ids) >= context_;
    reason = is_full ? "model_context_window_exceeded" : "max_tokens";
  }
  return {{"stop_reason", reason}, {"stop_sequence", result.stop_string.empty() ? Json() : Json(result.stop_string)}};
}

// Here the tokens that came from the cache are not among the input's.
Json Reply::final_usage() const {
  const auto [prompt, cached, generated, prediction] = usage();
  return {{"input_tokens", prompt - cached},
          {"cache_creation_input_tokens", 0},
          {"cache_read_input_tokens", cached},
          {"output_tokens", generated}};
}

Json Reply::whole() {
  end_blocks();
  Json json = message(final_usage());
  for (std::size_t index = 0; index < blocks().size(); ++index) json["content"].push_back(block_of(index));
  json.update(ending());
  json.update(
      {{"notices", notices()}, {"media", media_of(results().front())}, {"timings", timings_of(results().front())}});
  return json;
}

std::string Reply::opening_frames(int /*index*/, int prompt_tokens) {
  return named_event_of(
      {{"type", "message_start"}, {"message", message({{"input_tokens", prompt_tokens}, {"output_tokens", 0}})}});
}

std::string Reply::start_frames() {
  const std::size_t index = blocks().size() - 1;
  return named_event_of({{"type", "content_block_start"}, {"index", index}, {"content_block", block_of(index)}});
}

std::string Reply::delta_event(Json delta) const {
  return named_event_of({{"type", "content_block_delta"}, {"index", blocks().size() - 1}, {"delta", std::move(delta)}});
}

std::string Reply::delta_frames(const std::string& more, std::span<const TokenScore> /*scores*/) {
  const Block::Kind kind = blocks().back().kind;
  if (kind == Block::kCall) return delta_event({{"type", "input_json_delta"}, {"partial_json", more}});
  return delta_event(kind == Block::kText ? Json{{"type", "text_delta"}, {"text", more}}
                                          : Json{{"type", "thinking_delta"}, {"thinking", more}});
}

std::string Reply::stop_frames() {
  const bool is_signed = blocks().back().kind == Block::kReasoning;
  return (is_signed ? delta_event({{"type", "signature_delta"}, {"signature", kSignature}}) : "") +
         named_event_of({{"type", "content_block_stop"}, {"index", blocks().size() - 1}});
}

std::string Reply::closing_frames(int /*index*/) {
  std::string frames = end_blocks();
  frames += named_event_of(
      {{"type", "message_delta"}, {"delta", ending()}, {"usage", final_usage()}, {"notices", notices()}});
  return frames += named_event_of({{"type", "message_stop"}});
}

}  // namespace foveal::api::anthropic
