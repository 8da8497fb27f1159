#include "engine/output/answer.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "text/boxes.h"

namespace foveal {

Answer::Answer(Terms terms, std::unique_ptr<Constraint> constraint, const Prompt& prompt, const Tokenizer& tokenizer,
               Stopwatch since_submit)
    : terms_(std::move(terms)),
      constraint_(std::move(constraint)),
      tokenizer_(tokenizer),
      since_submit_(since_submit),
      sampler_(terms_.rules, terms_.seed, prompt.tokens),
      parser_(terms_.expects),
      text_(terms_.stop_strings),
      result_{.prompt_token_ids = prompt.tokens,
              .media = prompt.media,
              .timings = {.preprocess_ms = since_submit.milliseconds()}} {
  for (const std::string& text : prompt.notices) notice(text);
  if (terms_.echo) echo(prompt.tokens);
}

void Answer::echo(const std::vector<TokenId>& prompt) {
  TextStream text({});
  for (const TokenId id : prompt) news_.text += text.push(tokenizer_.bytes(id));
  news_.text += text.finish();
  if (terms_.scores) news_.scores.push_back({{prompt[0], std::string(tokenizer_.bytes(prompt[0])), NAN}});
}

void Answer::score_prompt_token(TokenId token, std::span<const float> logits) {
  check_finite(logits);
  news_.scores.push_back(score_of(token, logits));
}

void Answer::add_token(std::span<float> logits) {
  if (terms_.max_tokens == 0) return finish(FinishReason::kLength);
  const TokenId id = choose(logits);
  result_.token_ids.push_back(id);
  record_time();
  if (std::ranges::count(terms_.end_tokens, id) > 0) return finish(FinishReason::kStop);

  if (constraint_) constraint_->accept(id);
  if (!tokenizer_.is_control(id)) take_bytes(tokenizer_.bytes(id), false);
  const std::optional<FinishReason> reason = reason_to_end();
  reason ? finish(*reason) : send_news();
}

/// Stop strings apply to the text alone, and not to reasoning or tool calls.
void Answer::take_bytes(std::string_view bytes, bool is_end) {
  const std::string unsent = std::exchange(news_.text, {});
  parser_.push(characters_.push(bytes), news_);
  if (is_end) {
    parser_.push(characters_.finish(), news_);
    parser_.finish(news_);
  }
  news_.text = unsent + text_.push(news_.text);
  if (is_end) news_.text += text_.finish();
}

TokenId Answer::choose(std::span<float> logits) {
  check_finite(logits);
  const bool reports = terms_.scores || terms_.logprobs > 0;
  if (reports) raw_logits_.assign(logits.begin(), logits.end());
  if (constraint_) constraint_->mask(logits);
  if (terms_.banned) logits[*terms_.banned] = -INFINITY;
  const TokenId id = sampler_.next(logits);
  if (reports) {
    TokenScore score = score_of(id, raw_logits_);
    if (terms_.logprobs > 0) result_.logprobs.push_back(score.likeliest);
    if (terms_.scores) news_.scores.push_back(std::move(score));
  }
  return id;
}

TokenScore Answer::score_of(TokenId token, std::span<const float> logits) const {
  const double log_total = log_total_of(logits);
  const auto logprob_of = [&](TokenId id) {
    return TokenLogprob{id, std::string(tokenizer_.bytes(id)), static_cast<float>(logits[id] - log_total)};
  };
  TokenScore score{logprob_of(token)};
  for (const ScoredToken& likely : likeliest(logits, terms_.logprobs)) score.likeliest.push_back(logprob_of(likely.id));
  return score;
}

std::optional<FinishReason> Answer::reason_to_end() {
  if (text_.stopped() || (constraint_ && constraint_->is_over())) return FinishReason::kStop;
  if (terms_.stop_loops && loops_.is_looping(tokens(), tokenizer_)) {
    notice("the answer was stopped, as it kept repeating itself");
    return FinishReason::kRepetition;
  }
  if (std::ssize(tokens()) == terms_.max_tokens) return FinishReason::kLength;
  if (std::ssize(result_.prompt_token_ids) + std::ssize(tokens()) < terms_.context) return {};
  notice(fmt::format("the answer was cut off where it filled the context of {} tokens", terms_.context));
  return FinishReason::kLength;
}

void Answer::finish(FinishReason reason) {
  take_bytes({}, true);
  send_news();
  if (reason == FinishReason::kLength && text_.stopped()) reason = FinishReason::kStop;
  if (constraint_ && constraint_->is_unfinished() && reason != FinishReason::kCancelled) {
    notice("the answer was cut off before its JSON was whole");
  }
  const auto image = std::ranges::find(result_.media.rbegin(), result_.media.rend(), "image", &MediaInfo::kind);
  if (image != result_.media.rend())
    result_.boxes = find_boxes(result_.text, image->source_width, image->source_height);
  result_.finish_reason = reason;
  ended_ = true;
  channel_->send(std::move(result_));
}

void Answer::fail_with(std::exception_ptr failure) {
  ended_ = true;
  channel_->close_with(std::move(failure));
}

void Answer::record_time() {
  const double now = since_submit_.milliseconds();
  if (tokens().size() == 1) {
    timings().first_token_ms = now;
  } else {
    timings().decode_tokens_per_s = 1000 * static_cast<double>(tokens().size() - 1) / (now - timings().first_token_ms);
  }
}

void Answer::send_news() {
  if (news_.text.empty() && news_.reasoning.empty() && news_.tool_calls.empty() && news_.scores.empty()) return;
  result_.text += news_.text;
  result_.reasoning += news_.reasoning;
  std::ranges::copy(news_.tool_calls, std::back_inserter(result_.tool_calls));
  std::ranges::copy(news_.scores, std::back_inserter(result_.scores));
  channel_->send(std::exchange(news_, {}));
}

void Answer::notice(std::string text) {
  result_.notices.push_back(text);
  channel_->send(Notice{std::move(text)});
}

}  // namespace foveal
