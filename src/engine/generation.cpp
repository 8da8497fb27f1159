#include "engine/generation.h"

#include <algorithm>

namespace foveal {

Generation::Generation(Prompt prompt, Answer new_answer)
    : answer(std::move(new_answer)), prompt_(std::move(prompt)), media_rows_(prompt_.spans.size()) {
  length = static_cast<int>(prompt_.tokens.size());
  for (const MediaSpan& span : prompt_.spans) span_offsets.push_back(span.offset());
}

void Generation::encode(Model& model, Backend& backend) {
  if (!encoder_) {
    const Stopwatch cutting;
    const MediaSpan& span = prompt_.spans[encoded];
    EncoderInput input = span.cut();
    media_rows_[encoded] = Buffer(backend, span.tokens, model.row_width(input));
    encoder_.emplace(model.encode(std::move(input), media_rows_[encoded].tensor()));
    answer.timings().preprocess_ms += cutting.milliseconds();
  }
  const Stopwatch encoding;
  encoder_->advance();
  if (encoder_->done()) {
    encoder_.reset();
    ++encoded;
  }
  answer.timings().encode_ms += encoding.milliseconds();
  report_progress();
}

void Generation::add_to(Batch& batch, int tokens) const {
  const int first_row = batch.rows();
  const int end = computed + tokens;
  for (int index = computed; index < end; ++index) {
    const int generated = index - static_cast<int>(prompt_.tokens.size());
    const float position = prompt_.next_position + static_cast<float>(generated);
    batch.tokens.push_back(generated < 0 ? prompt_.tokens[index] : answer.tokens()[generated]);
    batch.positions.push_back(generated < 0 ? prompt_.positions[index] : Position{position, position, position});
    batch.slots.push_back(blocks[index / batch.block_size] * batch.block_size + index % batch.block_size);
  }
  batch.sequences.push_back({first_row, tokens, end, blocks});
  if (end == length) batch.wanted_rows.push_back(batch.rows() - 1);

  for (int i = 0; i < encoded; ++i) {
    int row = 0;
    for (const TokenRun run : prompt_.spans[i].runs) {
      const int from = std::max(computed, run.offset);
      if (const int rows = std::min(end, run.end()) - from; rows > 0) {
        const Tensor encoded_rows = media_rows_[i].tensor().slice_rows(row + from - run.offset, rows);
        batch.media.push_back({first_row + from - computed, encoded_rows});
      }
      row += run.tokens;
    }
  }
}

void Generation::advance(int tokens) {
  computed += tokens;
  for (int i = 0; i < encoded; ++i) {
    if (prompt_.spans[i].runs.back().end() <= computed) media_rows_[i] = {};
  }
  report_progress();
}

void Generation::forget_media() {
  encoder_.reset();
  std::ranges::fill(media_rows_, Buffer());
}

// Encoding a token costs about as much as prefilling it.
void Generation::report_progress() {
  if (!answer.tokens().empty()) return;
  double done = computed;
  double total = length;
  for (int i = 0; i < std::ssize(prompt_.spans); ++i) {
    const double share = i == encoded && encoder_ ? encoder_->progress() : static_cast<double>(i < encoded);
    done += share * prompt_.spans[i].tokens;
    total += prompt_.spans[i].tokens;
  }
  answer.channel()->send(Progress{done / total});
}

}  // namespace foveal
