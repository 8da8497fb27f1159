#include "nn/encoder/pass.h"

#include <algorithm>
#include <numeric>

#include "base/units.h"
#include "nn/attention.h"

namespace foveal {
namespace {

// Nothing reads a block's keys after that block, so all of them share a cache of one layer.
constexpr int kOnlyLayer = 0;

}  // namespace

EncoderPass::EncoderPass(Backend& backend, Arena& arena, const Encoder& encoder, std::span<const EncoderTask> tasks,
                         int width, int heads, MakeCache make_cache)
    : backend_(backend), arena_(arena) {
  int total = 0;
  for (const EncoderTask& task : tasks) {
    const int rows = task.out.rows * encoder.rows_per_token();
    inputs_.push_back({{total, rows}, (backend.*make_cache)({1, heads, width / heads, round_up(rows, kBlockUnit)})});
    total += rows;
  }
  numbers_.resize(total);
  std::iota(numbers_.begin(), numbers_.end(), 0);
  stream_ = Buffer(backend, total, width);
  queries_ = Buffer(backend, total, width);
}

std::vector<EncoderPass::Piece> EncoderPass::pieces_of(Slice slice) const {
  std::vector<Piece> pieces;
  for (int input = 0; input < std::ssize(inputs_); ++input) {
    const Slice own = rows_of(input);
    const int first = std::max(own.first, slice.first);
    const int rows = std::min(own.first + own.rows, slice.first + slice.rows) - first;
    if (rows > 0) pieces.push_back({input, {first - own.first, rows}, {first - slice.first, rows}});
  }
  return pieces;
}

Tensor EncoderPass::add_rotations() {
  rotations_ = Buffer(backend_, all().rows, inputs_.front().cache->shape.head_size);
  return rotations_.tensor();
}

void EncoderPass::write_keys(Slice slice, Tensor qkv) {
  for (const Piece& piece : pieces_of(slice)) {
    const auto own = [&](const Buffer& whole) { return piece.in_slice.of(slice.of(whole.tensor())); };
    Step s{.backend = backend_,
           .arena = arena_,
           .ranks = solo(),
           .cache = inputs_[piece.input].cache.get(),
           .slots = std::span(numbers_).subspan(piece.in_input.first, piece.in_input.rows),
           .rotation = rotations_.tensor() ? own(rotations_) : Tensor{}};
    norm_rope_cache(s, piece.in_slice.of(qkv), {}, kOnlyLayer, own(queries_));
  }
}

Tensor EncoderPass::attend(Step& s, Slice slice) const {
  const Tensor queries = slice.of(queries_.tensor());
  const Tensor out = s.arena.take(queries.rows, queries.columns);
  for (const auto& [input, in_input, in_slice] : pieces_of(slice)) {
    const SequenceRows sequence{.rows = in_input.rows, .length = rows_of(input).rows, .blocks = numbers_};
    s.backend.attend(in_slice.of(queries), *inputs_[input].cache, kOnlyLayer,
                     {.sequences = {&sequence, 1}, .causal = false}, in_slice.of(out));
  }
  return out;
}

}  // namespace foveal
