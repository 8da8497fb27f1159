#pragma once

#include <array>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "backend/attention.h"
#include "base/encoder_input.h"
#include "base/settings.h"
#include "base/units.h"
#include "parallel/shard.h"

namespace foveal {

struct MoeConfig {
  int experts = 0;
  int chosen = 0;        ///< For each token.
  bool rescale = false;  ///< The chosen experts' weights sum to one.
};

struct DecoderConfig {
  std::string module;  ///< Its place in the checkpoint.
  std::string head_module = "lm_head";
  int layers = 0;
  int width = 0;
  int heads = 0;
  int kv_heads = 0;
  int head_size = 0;
  int mlp_width = 0;  ///< Of each expert, if it has them.
  int vocabulary = 0;
  int context = 0;
  float epsilon = 0;
  float rope_base = 0;
  std::array<int, 3> rope_sections{};  ///< Frequencies for time, row and column. All zero is ordinary RoPE.
  bool head_norms = false;
  bool tied = false;  ///< The output head is the embedding table.
  std::optional<MoeConfig> moe;

  KvShape kv_shape(int slots, Shard shard = {}) const {
    return {layers, shard.of_heads(heads, kv_heads).kv.count, head_size, slots};
  }

  /// The channels of a rank's heads.
  Shard::Heads channels_of(Shard shard) const {
    const auto [queries, kv] = shard.of_heads(heads, kv_heads);
    return {{queries.first * head_size, queries.count * head_size}, {kv.first * head_size, kv.count * head_size}};
  }
};

enum class TowerKind { kQwen3, kOmni, kSiglip };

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

struct AudioConfig {
  int layers = 0;
  int width = 0;
  int heads = 0;
  int mlp_width = 0;
  int mel_bins = 0;
  int channels = 0;      ///< Of its convolutions.
  int chunk_frames = 0;  ///< They see this many frames at a time.
  int out_width = 0;

  /// What the convolutions leave of the mel bins.
  int bands() const { return ceil_div(mel_bins, kFramesPerSoundToken); }
};

struct ModelConfig {
  /// The folder's config.json, unless there is a `replacement` for its text.
  static Settings read_settings(const std::filesystem::path& folder, const std::string& replacement = "");
  /// Refuses by name whatever foveal would not compute as the reference does.
  static ModelConfig from(const Settings& top);
  static ModelConfig read(const std::filesystem::path& folder) { return from(read_settings(folder)); }

  std::string architecture;
  DecoderConfig decoder;
  std::optional<TowerConfig> tower;
  std::optional<AudioConfig> audio;
};

}  // namespace foveal
