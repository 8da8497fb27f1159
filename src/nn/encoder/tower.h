#pragma once

#include <optional>
#include <vector>

#include "base/patches.h"
#include "families/decoder_config.h"
#include "nn/encoder/block.h"
#include "nn/job.h"
#include "nn/rope.h"

namespace foveal {

/// A vision transformer. A family gives it its blocks, and says how patches go in and how tokens come out.
/// Rows are in token order: the patches that merge into one token are neighbours.
class Tower {
 public:
  virtual ~Tower() = default;

  /// Yields after each slice of each half block. `out` has a row for each token.
  Job encode(Backend& backend, Arena& arena, Patches patches, Tensor out) const;

 protected:
  explicit Tower(TowerConfig config) : config(std::move(config)) {}

  /// Writes the rows of the patches at `places`, the first of which is row `first_row` of the image.
  virtual void embed(Step& s, const Patches& patches, int first_row, std::span<const Position> places,
                     Tensor x) const = 0;

  /// Sees some rows as they leave a block, and may write to their tokens' rows.
  virtual void after_block(Step& s, int block, Tensor x, Tensor tokens) const = 0;

  TowerConfig config;
  std::vector<EncoderBlock> blocks;
  std::optional<Rope> rope;
};

}  // namespace foveal
