#include "engine/generation.h"

#include <algorithm>

namespace foveal {

Generation::Generation(Prompt prompt, std::optional<PromptKeys> prompt_keys, Answer new_answer)
    : answer(std::move(new_answer)),
      prompt_(std::move(prompt)),
      keys_(std::move(prompt_keys)),
      encodings_(prompt_.spans.size()) {
  length = static_cast<int>(prompt_.tokens.size());
  for (const MediaSpan& span : prompt_.spans) spans.push_back({span.offset(), span.runs.back().end()});
  if (keys_) keys = keys_->blocks();
  if (answer.scores_prompt()) unscored = 0;
}

std::shared_ptr<Encoding> Generation::start_encoding(Model& model, Backend& backend, EncoderCache& cache) {
  if (std::shared_ptr<Encoding> known = keys_ ? cache.find(keys_->spans()[encoded]) : nullptr) return known;
  const Stopwatch cutting;
  const MediaSpan& span = prompt_.spans[encoded];
  auto encoding = std::make_shared<Encoding>(model, backend, span.cut(), span.tokens);
  if (keys_) cache.add(keys_->spans()[encoded], encoding);
  answer.timings().preprocess_ms += cutting.milliseconds();
  return encoding;
}

bool Generation::encode(Model& model, Backend& backend, EncoderCache& cache) {
  std::shared_ptr<Encoding>& encoding = encodings_[encoded];
  if (!encoding) encoding = start_encoding(model, backend, cache);
  if (!encoding->done()) {
    const Stopwatch stopwatch;
    encoding->advance();
    backend.wait();
    answer.timings().encode_ms += stopwatch.milliseconds();
  }
  if (encoding->done()) ++encoded;
  report_progress();
  return encoding->done();
}

Position Generation::position_of(int index) const {
  const int generated = index - static_cast<int>(prompt_.tokens.size());
  const float position = prompt_.next_position + static_cast<float>(generated);
  return generated < 0 ? prompt_.positions[index] : Position{position, position, position};
}

int Generation::add_to(Batch& batch, int tokens) const {
  const int first_row = batch.rows();
  const int end = computed + tokens;
  for (int index = computed; index < end; ++index) {
    const int generated = index - static_cast<int>(prompt_.tokens.size());
    if (index >= first_wanted()) batch.wanted_rows.push_back(batch.rows());
    batch.tokens.push_back(generated < 0 ? prompt_.tokens[index] : answer.tokens()[generated]);
    batch.positions.push_back(position_of(index));
    batch.slots.push_back(blocks[index / batch.block_size] * batch.block_size + index % batch.block_size);
  }
  batch.sequences.push_back({first_row, tokens, end, blocks});

  for (int i = 0; i < encoded; ++i) {
    int row = 0;
    for (const TokenRun run : prompt_.spans[i].runs) {
      const int from = std::max(computed, run.offset);
      if (const int rows = std::min(end, run.end()) - from; rows > 0) {
        const Tensor encoded_rows = encodings_[i]->rows().slice_rows(row + from - run.offset, rows);
        batch.media.push_back({first_row + from - computed, encoded_rows});
      }
      row += run.tokens;
    }
  }
  return std::max(0, end - first_wanted());
}

void Generation::advance(int tokens, std::span<float> logits, std::size_t vocabulary) {
  int index = first_wanted();
  computed += tokens;
  for (int i = 0; i < encoded; ++i) {
    if (spans[i].end <= computed) encodings_[i].reset();
  }
  report_progress();
  for (; index < std::min(computed, length - 1); logits = logits.subspan(vocabulary)) {
    unscored = ++index;
    answer.score_prompt_token(prompt_.tokens[index], logits.first(vocabulary));
  }
  if (computed == length) add_token(logits);
}

void Generation::add_token(std::span<float> logits) {
  if (answer.tokens().empty()) answer.set_cached_tokens(reused);
  unscored = kAllScored;
  answer.add_token(logits);
  if (answer.ended()) return;
  if (keys_) {
    keys_->append(answer.tokens().back(), position_of(length));
    keys = keys_->blocks();
  }
  ++length;
}

void Generation::forget_media() { std::ranges::fill(encodings_, nullptr); }

// Encoding a token costs about as much as prefilling it.
void Generation::report_progress() {
  if (!answer.tokens().empty()) return;
  double done = computed;
  double total = length;
  for (int i = 0; i < std::ssize(prompt_.spans); ++i) {
    const double share = i == encoded && encodings_[i] ? encodings_[i]->progress() : static_cast<double>(i < encoded);
    done += share * prompt_.spans[i].tokens;
    total += prompt_.spans[i].tokens;
  }
  answer.channel()->send(Progress{done / total});
}

}  // namespace foveal
