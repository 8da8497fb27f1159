#pragma once

#include <memory>
#include <vector>

#include "nn/buffer.h"
#include "nn/encoder/encoder.h"
#include "nn/step.h"
#include "parallel/solo.h"

namespace foveal {

/// The state of an encoder while it works on some inputs. Their rows lie end to end, and go through the products
/// together. An input's rows attend only to each other, in a cache of their own.
class EncoderPass {
 public:
  struct Slice {
    int first;
    int rows;

    Tensor of(Tensor whole) const { return whole.slice_rows(first, rows); }
  };

  /// The rows that a slice has of one input.
  struct Piece {
    int input;
    Slice in_input;
    Slice in_slice;
  };

  using MakeCache = std::unique_ptr<KvCache> (Backend::*)(const KvShape&);

  EncoderPass(Backend& backend, Arena& arena, const Encoder& encoder, std::span<const EncoderTask> tasks, int width,
              int heads, MakeCache make_cache);

  Slice all() const { return {0, stream_.tensor().rows}; }
  Slice rows_of(int input) const { return inputs_[input].rows; }
  std::vector<Piece> pieces_of(Slice slice) const;

  Tensor stream(Slice slice) const { return slice.of(stream_.tensor()); }
  /// Turns RoPE on. The caller must fill the result, which has a row for each of the stream's.
  Tensor add_rotations();

  /// Calls `work(step)`. What it takes from the arena is given back, so that others can use that before the next call.
  template <class Work>
  void run(const Work& work) const {
    const Arena::Scope scope(arena_);
    Step s{.backend = backend_, .arena = arena_, .ranks = solo()};
    work(s);
  }

  /// Keeps the slice's queries, keys and values. Those of the last block are overwritten.
  void write_keys(Slice slice, Tensor qkv);
  Tensor attend(Step& s, Slice slice) const;

 private:
  struct Input {
    Slice rows;
    std::unique_ptr<KvCache> cache;
  };

  Backend& backend_;
  Arena& arena_;
  std::vector<Input> inputs_;
  std::vector<int> numbers_;  ///< Slots and blocks both lie in order.
  Buffer stream_;
  Buffer queries_;
  Buffer rotations_;
};

}  // namespace foveal
