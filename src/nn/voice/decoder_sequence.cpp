#include "nn/voice/decoder_sequence.h"

#include <numeric>

#include "base/units.h"

namespace foveal {

std::vector<Position> in_line(float first, int count) {
  std::vector<Position> positions(count);
  for (int i = 0; i < count; ++i) {
    const float place = first + static_cast<float>(i);
    positions[i] = {place, place, place};
  }
  return positions;
}

DecoderSequence::DecoderSequence(const Decoder& decoder, Backend& backend, const KvShape& shape)
    : decoder_(decoder),
      cache_(backend.make_kv_cache({shape.layers, shape.heads, shape.head_size, round_up(shape.slots, kBlockUnit)})),
      blocks_(cache_->shape.slots / kBlockUnit) {
  std::iota(blocks_.begin(), blocks_.end(), 0);
}

Tensor DecoderSequence::extend(Step s, Tensor rows, std::span<const Position> positions) {
  invariant(rows.rows == std::ssize(positions) && length_ + rows.rows <= cache_->shape.slots);
  batch_.clear();
  batch_.tokens.resize(rows.rows);
  batch_.media.push_back({0, rows});
  batch_.wanted_rows.push_back(rows.rows - 1);
  for (const Position& position : positions) {
    batch_.positions.push_back(position);
    batch_.slots.push_back(length_++);
    next_position_ = std::max(next_position_, std::max({position.time, position.row, position.column}) + 1);
  }
  const SequenceRows all{0, rows.rows, length_, blocks_};
  const SequenceRows last{0, 1, length_, blocks_};
  s.cache = cache_.get();
  s.paging = {.sequences = {&all, 1}};
  s.slots = batch_.slots;
  return decoder_(s, batch_, {&last, 1});
}

Tensor DecoderSequence::extend(Step s, Tensor rows) { return extend(s, rows, in_line(next_position_, rows.rows)); }

void DecoderSequence::clear() {
  length_ = 0;
  next_position_ = 0;
}

}  // namespace foveal
