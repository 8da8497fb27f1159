#pragma once

#include <numeric>
#include <vector>

#include "base/units.h"
#include "nn/step.h"
#include "parallel/solo.h"

namespace foveal {

/// Rows that all attend to each other, as one sequence in a cache of its own.
class EncoderPass {
 public:
  struct Slice {
    int first;
    int rows;

    Tensor of(Tensor whole) const { return whole.slice_rows(first, rows); }
  };

  static KvShape cache_shape(int heads, int head_size, int rows) {
    return {1, heads, head_size, round_up(rows, kBlockUnit)};
  }

  EncoderPass(Backend& backend, Arena& arena, std::unique_ptr<KvCache> cache, int rows)
      : backend_(backend), arena_(arena), numbers_(rows), cache_(std::move(cache)) {
    std::iota(numbers_.begin(), numbers_.end(), 0);
  }

  /// Calls `work(step)`. What it takes from the arena is given back, so that others can use that before the next call.
  template <class Work>
  void run(Slice slice, Tensor rotations, const Work& work) {
    const Arena::Scope scope(arena_);
    const SequenceRows sequence{.rows = slice.rows, .length = static_cast<int>(numbers_.size()), .blocks = numbers_};
    Step s{.backend = backend_,
           .arena = arena_,
           .ranks = solo(),
           .cache = cache_.get(),
           .paging = {.sequences = {&sequence, 1}, .causal = false},
           .slots = std::span(numbers_).subspan(slice.first, slice.rows),
           .rotation = rotations ? slice.of(rotations) : Tensor{}};
    work(s);
  }

 private:
  Backend& backend_;
  Arena& arena_;
  std::vector<int> numbers_;  ///< Slots and blocks both lie in order.
  std::unique_ptr<KvCache> cache_;
};

}  // namespace foveal
