#pragma once

#include <optional>
#include <vector>

#include "base/patches.h"
#include "nn/encoder/block.h"
#include "nn/encoder/encoder.h"
#include "nn/rope.h"

namespace foveal {

struct TowerConfig {
  int head_size() const { return width / heads; }
  int patch_values() const { return 3 * patch_frames * patch_size * patch_size; }
  int patches_per_token() const { return merge * merge; }
  TowerInfo shape() const { return {layers, width, heads, mlp_width}; }

  int layers = 0;
  int width = 0;
  int heads = 0;
  int mlp_width = 0;
  Activation activation = Activation::kGeluTanh;
  int patch_size = 0;
  int patch_frames = 1;
  int merge = 0;          ///< A square of patches with this side becomes one token.
  int position_side = 0;  ///< Of the square table of position embeddings.
  float rope_base = 0;    ///< 0 without RoPE.
  int out_width = 0;
  float epsilon = 0;
  std::vector<int> deepstack_taps;  ///< The blocks whose outputs are added inside the decoder.
};

/// A vision transformer. A family gives it its blocks, and says how patches go in and how tokens come out.
/// Rows are in token order: the patches that merge into one token are neighbours.
class Tower : public Encoder {
 public:
  /// A token's embedding, then its DeepStack features.
  int row_width() const final { return config.out_width * (1 + static_cast<int>(config.deepstack_taps.size())); }
  int rows_per_token() const final { return config.patches_per_token(); }

  /// Yields after each slice of each half block. Several pictures are one slice.
  Job encode(Backend& backend, Arena& arena, std::vector<EncoderTask> tasks) const final;

 protected:
  explicit Tower(TowerConfig tower);

  /// Writes the rows of the patches at `places`, the first of which is row `first_row` of the image.
  virtual void embed(Step& s, const Patches& patches, int first_row, std::span<const Position> places,
                     Tensor x) const = 0;

  /// Sees some rows as they leave a block, and may write to their tokens' rows.
  virtual void after_block(Step& s, int block, Tensor x, Tensor tokens) const = 0;

  TowerConfig config;
  std::vector<EncoderBlock> blocks;

 private:
  void check(const EncoderTask& task) const;

  std::optional<Rope> rope_;
};

}  // namespace foveal
