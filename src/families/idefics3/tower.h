#pragma once

#include "nn/encoder/tower.h"

namespace foveal::idefics3 {

/// SmolVLM's tower: SigLIP on a square tile of fixed size, then a pixel shuffle and one projection.
class SiglipTower final : public Tower {
 public:
  SiglipTower(const TowerConfig& tower, const Weights& weights);

 private:
  void embed(Step& s, const Patches& patches, int first_row, std::span<const Position> places, Tensor x) const override;
  void after_block(Step& s, int block, Tensor x, Tensor tokens) const override;

  Linear patch_embed_;
  std::unique_ptr<Table> position_table_;
  LayerNorm final_norm_;
  Linear connector_;
};

}  // namespace foveal::idefics3
