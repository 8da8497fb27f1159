#include "engine/output/output_processor.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "text/boxes.h"

namespace foveal {

OutputProcessor::OutputProcessor(const GenerationParams& params, const Prompt& prompt, const Tokenizer& tokenizer,
                                 EventSender& events)
    : params_(params),
      detokenizer_(tokenizer, params.skip_special_tokens),
      parser_(params.format, params.expects, params.tools ? *params.tools : std::span<const Tool>()),
      stop_strings_(params.stop_strings, params.include_stop_str_in_output),
      stop_checker_(params, static_cast<int>(prompt.tokens.size()), tokenizer),
      events_(events) {
  if (params.echo) echo(prompt.tokens, tokenizer);
}

void OutputProcessor::echo(const std::vector<TokenId>& prompt, const Tokenizer& tokenizer) {
  unsent_.text = detokenize(prompt, tokenizer);
  // No logits come before the first token, so it has no log-probability.
  if (params_.scores) add_prompt_score({{prompt[0], std::string(tokenizer.bytes(prompt[0])), NAN}});
}

std::optional<FinishReason> OutputProcessor::add_token(ChosenToken token) {
  Result& result = events_.result();
  result.token_ids.push_back(token.id);
  if (token.score && params_.logprobs > 0) result.logprobs.push_back(token.score->likeliest);
  if (token.score && params_.scores) unsent_.scores.push_back(*std::move(token.score));

  const bool was_reasoning = parser_.is_in_reasoning();
  if (!token.is_end_token || params_.include_stop_str_in_output) {
    std::string piece = detokenizer_.push(token.id);
    const std::string shown = parse(piece, false);
    if (spoken_ != nullptr && !token.is_end_token) spoken_->add(token.id, std::move(piece), shown);
  }
  if (was_reasoning || parser_.is_in_reasoning()) ++result.reasoning_tokens;
  if (token.is_end_token || stop_strings_.stopped() || token.ends_grammar) return FinishReason::kStop;
  if (std::optional<StopChecker::Stop> stop = stop_checker_.check(result.token_ids)) {
    if (!stop->notice.empty()) events_.send_notice(std::move(stop->notice));
    return stop->reason;
  }
  events_.send_text(std::exchange(unsent_, {}));
  return {};
}

std::optional<TokenId> OutputProcessor::forced_token() const {
  const bool is_spent = parser_.is_in_reasoning() && events_.result().reasoning_tokens >= params_.max_reasoning_tokens;
  return is_spent ? params_.reasoning_end : std::nullopt;
}

// Stop strings apply to the answer's text alone, and not to an echoed prompt, reasoning or tool calls.
std::string OutputProcessor::parse(std::string_view text, bool is_last) {
  const std::string echoed = std::exchange(unsent_.text, {});
  parser_.push(text, unsent_);
  if (is_last) parser_.finish(unsent_);
  std::string shown = stop_strings_.push(unsent_.text);
  if (is_last) shown += stop_strings_.finish();
  unsent_.text = echoed + shown;
  return shown;
}

FinishReason OutputProcessor::finish(FinishReason reason, bool is_grammar_unfinished) {
  const std::string piece = detokenizer_.finish();
  const std::string shown = parse(piece, true);
  events_.send_text(std::exchange(unsent_, {}));
  // What the parser held back may have completed a stop string.
  if (reason == FinishReason::kLength && stop_strings_.stopped()) reason = FinishReason::kStop;
  if (spoken_ != nullptr) spoken_->finish(piece, shown, reason == FinishReason::kLength);
  events_.result().stop_string = stop_strings_.found();
  if (is_grammar_unfinished && reason != FinishReason::kCancelled) {
    events_.send_notice(fmt::format("the answer was cut off before its {} was whole", params_.bound_part));
  }
  if (params_.format.box_scale > 0) add_boxes();
  if (params_.parse_page) events_.result().markdown = params_.parse_page(events_.result().text, {}).markdown;
  return reason;
}

void OutputProcessor::add_boxes() {
  Result& result = events_.result();
  const auto last_image = std::ranges::find(result.media.rbegin(), result.media.rend(), "image", &MediaInfo::kind);
  if (last_image == result.media.rend()) return;
  const Box whole{.right = last_image->source_width, .bottom = last_image->source_height};
  result.boxes = find_boxes(result.text, params_.format.box_scale, last_image->crop.value_or(whole));
}

}  // namespace foveal
