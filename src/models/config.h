#pragma once

#include <array>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "backend/attention.h"

namespace foveal {

struct DecoderConfig {
  std::string module;  ///< Its place in the checkpoint.
  int layers = 0;
  int width = 0;
  int heads = 0;
  int kv_heads = 0;
  int head_size = 0;
  int mlp_width = 0;
  int vocabulary = 0;
  int context = 0;
  float epsilon = 0;
  float rope_base = 0;
  std::array<int, 3> rope_sections{};  ///< Frequencies for time, row and column. All zero is ordinary RoPE.
  bool head_norms = false;
  bool tied = false;  ///< The output head is the embedding table.

  KvShape kv_shape(int slots) const { return {layers, kv_heads, head_size, slots}; }
};

enum class TowerKind { kQwen3, kSiglip };

struct TowerConfig {
  TowerKind kind = TowerKind::kQwen3;
  int layers = 0;
  int width = 0;
  int heads = 0;
  int mlp_width = 0;
  int patch_size = 0;
  int patch_frames = 1;
  int merge = 0;          ///< A square of patches with this side becomes one token.
  int position_side = 0;  ///< Of the square table of position embeddings.
  int out_width = 0;
  float epsilon = 0;
  std::vector<int> deepstack_taps;  ///< The blocks whose outputs are added inside the decoder.

  int head_size() const { return width / heads; }
  int patch_values() const { return 3 * patch_frames * patch_size * patch_size; }
  int patches_per_token() const { return merge * merge; }
  /// A token's embedding, then its DeepStack features.
  int row_width() const { return out_width * (1 + static_cast<int>(deepstack_taps.size())); }
};

struct ModelConfig {
  /// Reads the folder's config.json, and refuses by name whatever foveal would not compute as the reference does.
  static ModelConfig read(const std::filesystem::path& folder);

  std::string architecture;
  DecoderConfig decoder;
  std::optional<TowerConfig> tower;
};

}  // namespace foveal
