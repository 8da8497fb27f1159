#pragma once

#include "nn/encoder/tower.h"

namespace foveal::qwen3_vl {

/// What a checkpoint calls the mergers and their parts. Omni's tower differs only in these.
struct MergerNames {
  const char* list;  ///< Of DeepStack's mergers. Null in a tower without DeepStack.
  const char* norm;
  const char* fc1;
  const char* fc2;
};

/// The tower of Qwen3-VL and Omni: any grid of patches, with resampled position embeddings, 2-D RoPE and DeepStack.
class Qwen3Tower final : public Tower {
 public:
  Qwen3Tower(const TowerConfig& tower, const Weights& weights, const MergerNames& names);

 private:
  /// Turns the patches of each token into a row of the decoder's width.
  struct Merger {
    Merger(const TowerConfig& tower, const Weights& weights, const MergerNames& names, int patches_per_norm);
    void operator()(Step& s, Tensor x, Tensor out) const;

    int joined_before_norm;
    int joined_after_norm;
    LayerNorm norm;
    Linear fc1;
    Linear fc2;
  };

  void embed(Step& s, const Patches& patches, int first_row, std::span<const Position> places, Tensor x) const override;
  void after_block(Step& s, int block, Tensor x, Tensor tokens) const override;
  void resample_position(const Patches& patches, Position place, float* out) const;

  Linear patch_embed_;
  HostTensor position_table_;
  Merger merger_;
  std::vector<Merger> deepstack_mergers_;
};

}  // namespace foveal::qwen3_vl
