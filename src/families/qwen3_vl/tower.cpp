#include "families/qwen3_vl/tower.h"

#include <algorithm>

namespace foveal {
namespace {

constexpr float kRopeBase = 10000;

EncoderBlock load_qwen3_block(const TowerConfig& tower, const Weights& weights) {
  return {.attention_norm = {weights / "norm1", tower.width, tower.epsilon},
          .qkv_proj = {weights / "attn.qkv", 3 * tower.width, tower.width, Bias::kYes},
          .o_proj = {weights / "attn.proj", tower.width, tower.width, Bias::kYes},
          .mlp_norm = {weights / "norm2", tower.width, tower.epsilon},
          .up_proj = {weights / "mlp.linear_fc1", tower.mlp_width, tower.width, Bias::kYes},
          .down_proj = {weights / "mlp.linear_fc2", tower.width, tower.mlp_width, Bias::kYes}};
}

/// Omni's tower is Qwen3-VL's with other names for its mergers.
struct MergerNames {
  const char* list;
  const char* norm;
  const char* fc1;
  const char* fc2;
};

MergerNames merger_names(const TowerConfig& tower) {
  if (tower.kind == TowerKind::kOmni) return {"merger_list", "ln_q", "mlp.0", "mlp.2"};
  return {"deepstack_merger_list", "norm", "linear_fc1", "linear_fc2"};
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

Qwen3Tower::Merger::Merger(const TowerConfig& tower, const Weights& weights, int patches_per_norm)
    : joined_before_norm(patches_per_norm),
      joined_after_norm(tower.patches_per_token() / patches_per_norm),
      norm(weights / merger_names(tower).norm, tower.width * patches_per_norm, tower.epsilon),
      fc1(weights / merger_names(tower).fc1, tower.width * tower.patches_per_token(),
          tower.width * tower.patches_per_token(), Bias::kYes),
      fc2(weights / merger_names(tower).fc2, tower.out_width, tower.width * tower.patches_per_token(), Bias::kYes) {}

void Qwen3Tower::Merger::operator()(Step& s, Tensor x, Tensor out) const {
  const Tensor joined = norm(s, x.join_rows(joined_before_norm)).join_rows(joined_after_norm);
  fc2.write(s, fc1(s, joined, Activation::kGeluErf), out);
}

Qwen3Tower::Qwen3Tower(const TowerConfig& tower, const Weights& weights)
    : Tower(tower),
      patch_embed_({{weights / "patch_embed.proj", tower.width}},
                   {3, tower.patch_frames, tower.patch_size, tower.patch_size}, Bias::kYes),
      position_table_(
          weights.read("pos_embed.weight", {tower.position_side * tower.position_side, tower.width}).to_floats()),
      merger_(tower, weights / "merger", 1) {
  rope = Rope::axial(tower.head_size(), kRopeBase);
  for (int i = 0; i < tower.layers; ++i) blocks.push_back(load_qwen3_block(tower, weights / "blocks" / i));
  for (int i = 0; i < std::ssize(tower.deepstack_taps); ++i) {
    deepstack_mergers_.emplace_back(tower, weights / merger_names(tower).list / i, tower.patches_per_token());
  }
}

void Qwen3Tower::resample_position(const Patches& patches, Position place, float* out) const {
  const Between rows(place.row, patches.grid_rows, config.position_side);
  const Between columns(place.column, patches.grid_columns, config.position_side);
  const auto corner = [&](int row, int column) {
    return &position_table_[(row * config.position_side + column) * config.width];
  };
  const float* corners[] = {corner(rows.low, columns.low), corner(rows.low, columns.high),
                            corner(rows.high, columns.low), corner(rows.high, columns.high)};
  for (int i = 0; i < config.width; ++i) {
    out[i] = rows.blend(columns.blend(corners[0][i], corners[1][i]), columns.blend(corners[2][i], corners[3][i]));
  }
}

void Qwen3Tower::embed(Step& s, const Patches& patches, int first_row, std::span<const Position> places,
                       Tensor x) const {
  std::vector<float> positions(x.size());
  for (int row = 0; row < x.rows; ++row) resample_position(patches, places[row], &positions[row * x.columns]);
  s.backend.upload(positions, x);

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

}  // namespace foveal
