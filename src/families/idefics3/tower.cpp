#include "families/idefics3/tower.h"

namespace foveal::idefics3 {
namespace {

EncoderBlock load_block(const TowerConfig& tower, const Weights& weights) {
  const Weights attention = weights / "self_attn";
  return {.attention_norm = {weights / "layer_norm1", tower.width, tower.epsilon},
          .qkv_proj = EncoderBlock::stack_qkv(attention, tower.width),
          .o_proj = {attention / "out_proj", tower.width, tower.width, Bias::kYes},
          .mlp_norm = {weights / "layer_norm2", tower.width, tower.epsilon},
          .up_proj = {weights / "mlp.fc1", tower.mlp_width, tower.width, Bias::kYes},
          .down_proj = {weights / "mlp.fc2", tower.width, tower.mlp_width, Bias::kYes},
          .activation = tower.activation};
}

}  // namespace

SiglipTower::SiglipTower(const TowerConfig& tower, const Weights& weights)
    : Tower(tower),
      patch_embed_({{weights / "vision_model.embeddings.patch_embedding", tower.width}},
                   {3, tower.patch_size, tower.patch_size}, Bias::kYes),
      position_table_(weights.table("vision_model.embeddings.position_embedding.weight",
                                    tower.position_side * tower.position_side, tower.width)),
      final_norm_(weights / "vision_model.post_layernorm", tower.width, tower.epsilon),
      connector_(weights / "connector.modality_projection.proj", tower.out_width,
                 tower.width * tower.patches_per_token()) {
  for (int i = 0; i < tower.layers; ++i)
    blocks.push_back(load_block(tower, weights.as(WeightRole::kTowerBlock) / "vision_model.encoder.layers" / i));
}

// Patches arrive row by row. Taking them in token order here leaves the pixel shuffle only rows to join.
void SiglipTower::embed(Step& s, const Patches& patches, int /*first_row*/, std::span<const Position> places,
                        Tensor x) const {
  if (patches.grid_rows != config.position_side || patches.grid_columns != config.position_side) {
    refuse("the processor's tiles are not of config.json's image_size; make them agree");
  }
  const Tensor pixels = s.arena.take(x.rows, config.patch_values());
  std::vector<std::int32_t> indices;
  for (int row = 0; row < x.rows; ++row) {
    indices.push_back(static_cast<int>(places[row].row) * config.position_side + static_cast<int>(places[row].column));
    s.backend.upload(std::span(patches.values).subspan(indices.back() * pixels.columns, pixels.columns),
                     pixels.slice_rows(row, 1));
  }
  s.backend.embed(*position_table_, indices, x);
  s.backend.add(patch_embed_(s, pixels), x);
}

void SiglipTower::after_block(Step& s, int block, Tensor x, Tensor tokens) const {
  if (block == config.layers - 1) connector_.write(s, final_norm_(s, x).join_rows(config.patches_per_token()), tokens);
}

}  // namespace foveal::idefics3
