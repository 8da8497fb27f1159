#include "prompt/checks.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <limits>

#include "base/error.h"
#include "base/messages.h"
#include "base/units.h"

namespace foveal {
namespace {

constexpr int kMostPixels = std::numeric_limits<int>::max();
constexpr double kMostSeconds = 1e9;
constexpr int kMostTakenFrames = 100'000;
/// So few are rendered in any case, which gives a refusal that counts their tokens.
constexpr int kQuickMessages = 1000;

void check_clip_options(const ClipOptions& clips) {
  const auto is_time = [](double seconds) { return seconds >= 0 && seconds <= kMostSeconds; };
  if (!is_time(clips.start) || !is_time(clips.end.value_or(0))) {
    refuse("`start` and `end` must be from 0 to {:.0f} seconds", kMostSeconds);
  }
  if (clips.end && *clips.end <= clips.start)
    refuse("`end` is {}, but must be after `start`, {}", *clips.end, clips.start);
  const bool is_rate = clips.fps.value_or(1) >= 1e-6 && clips.fps.value_or(1) <= 1e6;
  if (!is_rate) refuse("`fps` is {}, but must be from 0.000001 to 1000000", clips.fps.value_or(0));
  if (const int frames = clips.max_frames.value_or(1); frames < 1 || frames > kMostTakenFrames) {
    refuse("`max_frames` is {}, but must be from 1 to {}", frames, kMostTakenFrames);
  }
  if (clips.max_video_tokens < 0) {
    refuse("`max_video_tokens` is {}; give a positive number, or 0 for the model's own limit", clips.max_video_tokens);
  }
  if (!clips.audio && !clips.video) refuse("`audio=false` and `video=false` would leave nothing of a video; give one");
}

}  // namespace

void check_request(const Request& request) {
  const bool has_template = !request.raw && !request.retrieval && request.prompt_token_ids.empty();
  if (!request.answer_start.empty() && !has_template)
    refuse("answer_start follows the chat template, which this request does not use; leave it out");
  if (!request.prompt_token_ids.empty()) {
    if (!request.messages.empty()) refuse("the request has both messages and token ids; give one or the other");
    return;
  }
  if (request.messages.empty()) refuse("the conversation has no messages; add one from the user");
  const Message& last = request.messages.back();
  if (request.raw && is_empty(last)) refuse("the prompt is empty; give some text or an image");
  if (request.raw && (request.messages.size() > 1 || last.reasoning_content || !last.tool_calls.empty())) {
    refuse("`raw` takes one text and its files, not a system prompt or a conversation; write it all into that text");
  }
  if (request.continue_final_message && (binds_answer(request) || request.tools.choice == ToolUse::Choice::kRequired)) {
    refuse("a schema or a forced tool call holds for a whole answer, so it cannot go with `continue_final_message`");
  }
  if (request.max_image_tokens < 0) {
    refuse("`max_image_tokens` is {}; give a positive number, or 0 for the model's own limit",
           request.max_image_tokens);
  }
  if (request.min_pixels.value_or(1) < 1 || request.max_pixels.value_or(kMostPixels) < request.min_pixels.value_or(1)) {
    refuse("min_pixels and max_pixels must be 1 or more, and in that order");
  }
  check_clip_options(request.clips);
}

void check_source_pixels(const std::string& name, Size size, const Request& request) {
  if (!request.max_source_pixels || size.area() <= *request.max_source_pixels) return;
  refuse("{} is {}x{}, past the limit of {} pixels; scale it down, or raise `max_source_pixels`", name, size.width,
         size.height, *request.max_source_pixels);
}

std::int64_t most_text_bytes(int context) {
  constexpr std::int64_t kBytesPerToken = 32;
  constexpr std::int64_t kQuickBytes = 1 << 20;
  return std::max(kQuickBytes, kBytesPerToken * context);
}

void check_text_size(std::int64_t bytes, int context) {
  if (bytes <= most_text_bytes(context)) return;
  throw ContextError(fmt::format(
      "the prompt has {} of text, which is too much for a context of {} tokens; shorten it or raise `context`",
      format_bytes(bytes), context));
}

void check_message_count(const Request& request, int context) {
  // A message has at least a token before it, in it and after it. Templates may leave out those of other roles.
  constexpr int kLeastTokens = 3;
  const auto is_shown = [](const Message& message) {
    return (message.role == "user" || message.role == "assistant") && !is_empty(message);
  };
  const std::int64_t messages = std::ranges::count_if(request.messages, is_shown);
  if (messages < kQuickMessages || kLeastTokens * messages < context) return;
  throw ContextError(fmt::format(
      "the prompt has {} messages, which are too many for a context of {} tokens; shorten it or raise `context`",
      messages, context));
}

void check_room(const TokenCounts& prompt, int context) {
  const std::int64_t length = prompt.text + prompt.media();
  if (length < context) return;
  if (prompt.media() == 0) {
    throw ContextError(fmt::format(
        "the prompt has {} tokens, which leaves no room for an answer in a context of {}; shorten it or raise "
        "`context`",
        length, context));
  }
  std::vector<std::string_view> kinds;
  std::vector<std::string_view> remedies;
  const auto consider = [&](std::int64_t tokens, std::string_view kind, std::string_view remedy) {
    if (tokens == 0) return;
    kinds.push_back(kind);
    remedies.push_back(remedy);
  };
  consider(prompt.images, "images", "lower `max_image_tokens`");
  consider(prompt.video, "video", "lower `max_video_tokens` or `max_frames`");
  consider(prompt.sound, "sound", "take less sound with `start` and `end`");
  throw ContextError(fmt::format(
      "the prompt has {} tokens, {} of them for {}, which leaves no room for an answer in a context of {}; {}, shorten "
      "the prompt or raise `context`",
      length, prompt.media(), fmt::join(kinds, " and "), context, fmt::join(remedies, ", ")));
}

}  // namespace foveal
