#include "families/qwen3_vl/tower.h"

#include <algorithm>

namespace foveal::qwen3_vl {
namespace {

EncoderBlock load_block(const TowerConfig& tower, const Weights& weights) {
  return {.attention_norm = {weights / "norm1", tower.width, tower.epsilon},
          .qkv_proj = {weights / "attn.qkv", 3 * tower.width, tower.width, Bias::kYes},
          .o_proj = {weights / "attn.proj", tower.width, tower.width, Bias::kYes},
          .mlp_norm = {weights / "norm2", tower.width, tower.epsilon},
          .up_proj = {weights / "mlp.linear_fc1", tower.mlp_width, tower.width, Bias::kYes},
          .down_proj = {weights / "mlp.linear_fc2", tower.width, tower.mlp_width, Bias::kYes},
          .activation = tower.activation};
}

/// Where a patch falls between two lines of the table, with the corners aligned.
struct Between {
  Between(float index, int patches, int side) {
    const float at = patches > 1 ? index * static_cast<float>(side - 1) / static_cast<float>(patches - 1) : 0;
    low = static_cast<int>(at);
    high = std::min(low + 1, side - 1);
    share = at - static_cast<float>(low);
  }

  float blend(float at_low, float at_high) const { return at_low + share * (at_high - at_low); }

  int low;
  int high;
  float share;
};

}  // namespace

Qwen3Tower::Merger::Merger(const TowerConfig& tower, const Weights& weights, const MergerNames& names,
                           int patches_per_norm)
    : joined_before_norm(patches_per_norm),
      joined_after_norm(tower.patches_per_token() / patches_per_norm),
      norm(weights / names.norm, tower.width * patches_per_norm, tower.epsilon),
      fc1(weights / names.fc1, tower.width * tower.patches_per_token(), tower.width * tower.patches_per_token(),
          Bias::kYes),
      fc2(weights / names.fc2, tower.out_width, tower.width * tower.patches_per_token(), Bias::kYes) {}

void Qwen3Tower::Merger::operator()(Step& s, Tensor x, Tensor out) const {
  const Tensor joined = norm(s, x.join_rows(joined_before_norm)).join_rows(joined_after_norm);
  fc2.write(s, fc1(s, joined, Activation::kGeluErf), out);
}

Qwen3Tower::Qwen3Tower(const TowerConfig& tower, const Weights& weights, const MergerNames& names)
    : Tower(tower),
      patch_embed_({{weights / "patch_embed.proj", tower.width}},
                   {3, tower.patch_frames, tower.patch_size, tower.patch_size}, Bias::kYes),
      position_table_(
          weights.read("pos_embed.weight", {tower.position_side * tower.position_side, tower.width}).load()),
      merger_(tower, weights / "merger", names, 1) {
  for (int i = 0; i < tower.layers; ++i)
    blocks.push_back(load_block(tower, weights.as(WeightRole::kTowerBlock) / "blocks" / i));
  for (int i = 0; i < std::ssize(tower.deepstack_taps); ++i) {
    deepstack_mergers_.emplace_back(tower, weights / names.list / i, names, tower.patches_per_token());
  }
}

void Qwen3Tower::resample_position(const Patches& patches, Position place, float* out) const {
  std::vector<float> corners(4 * config.width);
  const Between rows(place.row, patches.grid_rows, config.position_side);
  const Between columns(place.column, patches.grid_columns, config.position_side);
  const auto corner = [&](int number, int row, int column) {
    position_table_.read_row(row * config.position_side + column, &corners[number * config.width]);
    return &corners[number * config.width];
  };
  const float* near[] = {corner(0, rows.low, columns.low), corner(1, rows.low, columns.high),
                         corner(2, rows.high, columns.low), corner(3, rows.high, columns.high)};
  for (int i = 0; i < config.width; ++i) {
    out[i] = rows.blend(columns.blend(near[0][i], near[1][i]), columns.blend(near[2][i], near[3][i]));
  }
}

void Qwen3Tower::embed(Step& s, const Patches& patches, int first_row, std::span<const Position> places,
                       Tensor x) const {
  const auto positions = std::make_unique_for_overwrite<float[]>(x.size());
  s.backend.pool().for_each(x.rows, 8 * x.columns, [&](int row) {
    resample_position(patches, places[row], &positions[row * std::ptrdiff_t{x.columns}]);
  });
  s.backend.upload({positions.get(), x.size()}, x);

  const Tensor pixels = s.arena.take(x.rows, config.patch_values());
  s.backend.upload(std::span(patches.values).subspan(std::size_t{1} * first_row * pixels.columns, pixels.size()),
                   pixels);
  s.backend.add(patch_embed_(s, pixels), x);
}

void Qwen3Tower::after_block(Step& s, int block, Tensor x, Tensor tokens) const {
  const auto level = [&](int index) { return tokens.slice_columns(index * config.out_width, config.out_width); };
  for (int i = 0; i < std::ssize(deepstack_mergers_); ++i) {
    if (config.deepstack_taps[i] == block) deepstack_mergers_[i](s, x, level(i + 1));
  }
  if (block == config.layers - 1) merger_(s, x, level(0));
}

}  // namespace foveal::qwen3_vl
