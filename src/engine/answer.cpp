#include "engine/answer.h"

#include <fmt/core.h>

#include <algorithm>

namespace foveal {

Answer::Answer(Terms terms, const Prompt& prompt, const Tokenizer& tokenizer, Stopwatch since_submit)
    : terms_(std::move(terms)),
      tokenizer_(tokenizer),
      since_submit_(since_submit),
      sampler_(terms_.rules, terms_.seed, prompt.tokens),
      text_(terms_.stop_strings),
      result_{.prompt_token_ids = prompt.tokens,
              .media = prompt.media,
              .timings = {.preprocess_ms = since_submit.milliseconds()}} {
  for (const std::string& text : prompt.notices) notice(text);
}

void Answer::add_token(std::span<float> logits) {
  check_finite(logits);
  if (terms_.logprobs > 0) record_logprobs(logits);
  const TokenId id = sampler_.next(logits);
  result_.token_ids.push_back(id);
  record_time();

  if (std::ranges::count(terms_.end_tokens, id) > 0) return finish(FinishReason::kStop);
  if (!tokenizer_.is_control(id)) say(text_.push(tokenizer_.bytes(id)));
  if (text_.stopped()) return finish(FinishReason::kStop);
  if (std::ssize(tokens()) == terms_.max_tokens) return finish(FinishReason::kLength);
  if (std::ssize(result_.prompt_token_ids) + std::ssize(tokens()) == terms_.context) {
    notice(fmt::format("the answer was cut off where it filled the context of {} tokens", terms_.context));
    finish(FinishReason::kLength);
  }
}

void Answer::finish(FinishReason reason) {
  say(text_.finish());
  result_.finish_reason = reason;
  ended_ = true;
  channel_->send(std::move(result_));
}

void Answer::fail_with(std::exception_ptr failure) {
  ended_ = true;
  channel_->close_with(std::move(failure));
}

void Answer::record_logprobs(std::span<const float> logits) {
  std::vector<TokenLogprob>& step = result_.logprobs.emplace_back();
  for (const auto [id, logprob] : top_logprobs(logits, terms_.logprobs)) {
    step.push_back({id, std::string(tokenizer_.bytes(id)), logprob});
  }
}

void Answer::record_time() {
  const double now = since_submit_.milliseconds();
  if (tokens().size() == 1) {
    timings().first_token_ms = now;
  } else {
    timings().decode_tokens_per_s = 1000 * static_cast<double>(tokens().size() - 1) / (now - timings().first_token_ms);
  }
}

void Answer::say(std::string text) {
  if (text.empty()) return;
  result_.text += text;
  channel_->send(Text{std::move(text)});
}

void Answer::notice(std::string text) {
  result_.notices.push_back(text);
  channel_->send(Notice{std::move(text)});
}

}  // namespace foveal
