#include "engine/generation.h"

#include <algorithm>
#include <utility>

#include "engine/pooler.h"

namespace foveal {

Generation::Generation(std::shared_ptr<const Prompt> prompt, std::optional<PromptKeys> keys, GenerationParams params,
                       std::unique_ptr<Constraint> constraint, const Tokenizer& tokenizer, Stopwatch since_submit)
    : shared_prompt_(std::move(prompt)),
      keys_(std::move(keys)),
      params_(std::move(params)),
      since_submit_(since_submit),
      encodings_(prompt_.spans.size()),
      events_(Result{.prompt_token_ids = prompt_.tokens, .media = prompt_.media}),
      chooser_(params_, std::move(constraint), prompt_.tokens, tokenizer),
      output_(params_, prompt_, tokenizer, events_) {
  timings().preprocess_ms = since_submit_.milliseconds();
  for (const std::string& notice : prompt_.notices) events_.send_notice(notice);
}

PromptLayout Generation::layout() const {
  PromptLayout layout{
      .tokens = prompt_length(), .is_scored = params_.scores_prompt(), .branch_points = prompt_.branch_points};
  for (const MediaSpan& span : prompt_.spans) layout.spans.push_back({span.offset(), span.runs.back().end()});
  if (speech_) layout.first_tapped = speech_->first_untapped();
  if (keys_) layout.keys = keys_->blocks();
  return layout;
}

std::span<const ContentKey> Generation::block_keys() const {
  return keys_ ? keys_->blocks() : std::span<const ContentKey>();
}

TokenId Generation::token_at(int index) const {
  if (index >= length()) return drafts_.guesses()[index - length()].token;
  return index < prompt_length() ? prompt_.tokens[index] : generated()[index - prompt_length()];
}

Position Generation::position_at(int index) const {
  if (index < prompt_length()) return prompt_.positions[index];
  const float position = prompt_.next_position + static_cast<float>(index - prompt_length());
  return {position, position, position};
}

// The same placeholder means the same encoder. Another request's media never join, since they would delay this one.
bool Generation::may_be_encoded_with(int first, int later, const EncoderCache& cache) const {
  if (token_at(prompt_.spans[first].offset()) != token_at(prompt_.spans[later].offset())) return false;
  if (!keys_) return true;
  const ContentKey& key = keys_->spans()[later];
  const auto earlier = std::span(keys_->spans()).subspan(first, later - first);
  return !cache.contains(key) && std::ranges::find(earlier, key) == earlier.end();
}

void Generation::start_encodings(int first, ModelRunner& runner, EncoderCache& cache) {
  const Stopwatch cutting;
  const auto may_join = [&](int index) { return may_be_encoded_with(first, first + index, cache); };
  int span = first;
  for (std::shared_ptr<Encoding>& started : runner.start_encodings(std::span(prompt_.spans).subspan(first), may_join)) {
    if (keys_) cache.add(keys_->spans()[span], started);
    encodings_[span++] = std::move(started);
  }
  timings().preprocess_ms += cutting.milliseconds();
}

bool Generation::encode(const ScheduledEncoding& work, ModelRunner& runner, EncoderCache& cache) {
  std::shared_ptr<Encoding>& encoding = encodings_[work.span];
  if (!encoding && keys_) encoding = cache.find(keys_->spans()[work.span]);
  if (!encoding) start_encodings(work.span, runner, cache);
  if (!encoding->done()) {
    const Stopwatch stopwatch;
    runner.encode_slice(*encoding);
    timings().encode_ms += stopwatch.milliseconds();
  }
  report_progress(work.computed_tokens, work.span + (encoding->done() ? 1 : 0));
  return encoding->done();
}

void Generation::drop_encodings() { std::ranges::fill(encodings_, nullptr); }

void Generation::compare_with(SharedTokens prediction) {
  prediction_.emplace(std::move(prediction));
  events_.result().prediction = prediction_->counts();
}

// The answer's last token is never computed, so it is not guessed either.
void Generation::propose() {
  const int tokens = static_cast<int>(generated().size());
  const int left = std::min(params_.context - length(), params_.max_tokens.value_or(params_.context) - tokens);
  drafts_.propose(generated(), std::min(kMostGuesses, left - 1));
}

void Generation::add_to(Batch& batch, const ScheduledTokens& work, int lag) const {
  const int first_row = batch.rows();
  const SequenceRows sequence{first_row, work.count, work.end() - lag, work.blocks};
  for (int index = work.first; index < work.end(); ++index) {
    if (index >= work.first_with_logits()) batch.wanted_rows.push_back(batch.rows());
    batch.tokens.push_back(token_at(index));
    batch.positions.push_back(position_at(index - lag));
    batch.slots.push_back(Paging{.block_size = batch.block_size}.slot(sequence, index - lag));
  }
  batch.sequences.push_back(sequence);
  for (StateRun run : work.state_runs) {
    run.first_row += first_row - work.state_runs.front().first_row;
    if (run.first_row == first_row) run.continues = 0;
    batch.state_runs.push_back(run);
  }
  add_media_to(batch, first_row, work);
}

void Generation::add_media_to(Batch& batch, int first_row, const ScheduledTokens& work) const {
  for (int span = 0; span < work.encoded_spans; ++span) {
    int row = 0;
    for (const TokenRun run : prompt_.spans[span].runs) {
      const int from = std::max(work.first, run.offset);
      if (const int rows = std::min(work.end(), run.end()) - from; rows > 0) {
        const Tensor encoded_rows = encodings_[span]->rows().slice_rows(row + from - run.offset, rows);
        batch.media.push_back({first_row + from - work.first, encoded_rows});
      }
      row += run.tokens;
    }
  }
}

void Generation::mark_computed(const ScheduledTokens& work, double step_ms) {
  for (int span = 0; span < work.encoded_spans; ++span) {
    if (prompt_.spans[span].runs.back().end() <= work.end()) encodings_[span].reset();
  }
  report_progress(work.end(), work.encoded_spans);
  if (generated().empty()) {
    timings().prefill_ms += step_ms;
    if (work.end() == prompt_length()) events_.result().cached_tokens = work.cached_tokens;
  } else {
    ++timings().decode_steps;
    timings().drafted_tokens += work.guesses;
  }
}

int Generation::take_logits(const ScheduledTokens& work, std::span<float> logits) {
  if (is_pooled()) {
    if (work.logit_rows == 0) return 0;
    timings().first_token_ms = since_submit_.milliseconds();
    params_.pooler->pool(logits, params_.dimensions, events_.result());
    finish(FinishReason::kStop);
    return 0;
  }
  // Each row of logits predicts the token after its own, which is either in the prompt or still to be chosen.
  for (int row = 0; row < work.logit_rows; ++row) {
    const std::size_t vocabulary = logits.size() / work.logit_rows;
    const std::span<float> predicted = logits.subspan(row * vocabulary, vocabulary);
    const int next = work.first_with_logits() + row + 1;
    if (next == length()) return generate_tokens(logits.subspan(row * vocabulary), vocabulary);
    output_.add_prompt_score(chooser_.score_prompt_token(prompt_.tokens[next], predicted));
  }
  return 0;
}

// A right guess makes its row the very one that the next step would have computed. So each token passes through the
// same stages in the same order as without guesses, and gets the same random number.
int Generation::generate_tokens(std::span<float> logits, std::size_t vocabulary) {
  const Channel::Burst burst(*channel());
  int grown = 0;
  for (; generate_token(logits.first(vocabulary)); logits = logits.subspan(vocabulary)) {
    ++grown;
    if (!drafts_.verify(generated())) break;
    ++timings().accepted_tokens;
  }
  return grown;
}

bool Generation::generate_token(std::span<float> logits) {
  // A request may want only its prompt's scores.
  if (params_.max_tokens == 0) {
    finish(FinishReason::kLength);
    return false;
  }
  ChosenToken token = chooser_.choose(logits, output_.forced_token());
  record_token_time();
  if (speech_) speech_->allow_start();
  if (prediction_) {
    prediction_->append(token.id);
    events_.result().prediction = prediction_->counts();
  }
  if (const std::optional<FinishReason> reason = output_.add_token(std::move(token))) {
    finish(*reason);
    return false;
  }
  if (keys_) keys_->append(generated().back(), position_at(length() - 1));
  return true;
}

void Generation::speak_with(const SpeechParams& params, const Tokenizer& tokenizer) {
  speech_ = std::make_unique<Speech>(params, params_.seed, prompt_, tokenizer);
  output_.also_tell(speech_->text());
}

void Generation::speak(Backend& backend, Arena& arena) {
  if (!speech_->advance(backend, arena, events_, since_submit_)) return;
  // A voice may fall silent before the text ends.
  if (finish_reason_) events_.send_result(*finish_reason_);
}

void Generation::finish(FinishReason reason) {
  if (!finish_reason_) finish_reason_ = output_.finish(reason, chooser_.is_grammar_unfinished());
  if (reason == FinishReason::kCancelled) finish_reason_ = reason;
  if (speech_) speech_->end_text();
  if (!speech_ || !speech_->has_work() || reason == FinishReason::kCancelled) events_.send_result(*finish_reason_);
}

void Generation::record_token_time() {
  const double now = since_submit_.milliseconds();
  if (generated().empty()) {
    timings().first_token_ms = now;
  } else {
    timings().decode_tokens_per_s = 1000 * static_cast<double>(generated().size()) / (now - timings().first_token_ms);
  }
}

// Encoding a token costs about as much as prefilling it.
void Generation::report_progress(int computed_tokens, int encoded_spans) {
  if (!generated().empty()) return;
  double done = computed_tokens;
  double total = prompt_length();
  for (int span = 0; span < std::ssize(prompt_.spans); ++span) {
    const bool is_under_way = span == encoded_spans && encodings_[span];
    const double share = is_under_way ? encodings_[span]->progress() : static_cast<double>(span < encoded_spans);
    done += share * prompt_.spans[span].tokens;
    total += prompt_.spans[span].tokens;
  }
  events_.send_progress(done / total);
}

}  // namespace foveal
