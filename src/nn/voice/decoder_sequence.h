#pragma once

#include "nn/decoder.h"

namespace foveal {

/// The positions of so many tokens of text.
std::vector<Position> in_line(float first, int count);

/// One sequence of a decoder that takes vectors in place of tokens, with a cache of its own.
class DecoderSequence {
 public:
  DecoderSequence(const Decoder& decoder, Backend& backend, const KvShape& shape);

  /// Gives the hidden state of the last row.
  Tensor extend(Step s, Tensor rows, std::span<const Position> positions);
  /// The rows follow the furthest position so far, as text does.
  Tensor extend(Step s, Tensor rows);
  void clear();

 private:
  const Decoder& decoder_;
  std::unique_ptr<KvCache> cache_;
  std::vector<int> blocks_;
  int length_ = 0;
  float next_position_ = 0;
  Batch batch_;
};

}  // namespace foveal
