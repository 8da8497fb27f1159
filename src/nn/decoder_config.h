#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "backend/attention.h"
#include "nn/linear.h"
#include "nn/rope.h"
#include "parallel/shard.h"

namespace foveal {

struct MoeConfig {
  bool is_in_layer(int layer) const { return std::ranges::count(dense_layers, layer) == 0; }

  int experts = 0;
  int chosen = 0;  ///< For each token.
  int expert_width = 0;
  bool rescale = false;           ///< The chosen experts' weights sum to one.
  std::vector<int> dense_layers;  ///< They have one MLP in place of experts.
};

struct DecoderConfig {
  // Its places in the checkpoint. In a tied model the embedding table and the output head are one module.
  std::string module;
  std::string embedding_module;
  std::string head_module;

  int layers = 0;
  int width = 0;
  int heads = 0;
  int kv_heads = 0;
  int head_size = 0;
  int mlp_width = 0;  ///< Of the layers without experts. If there is none, that of an expert.
  int vocabulary = 0;
  int context = 0;
  float epsilon = 0;
  RopeConfig rope;
  bool head_norms = false;
  Bias attention_bias = Bias::kNo;
  Bias mlp_bias = Bias::kNo;
  bool tied = false;  ///< The checkpoint need hold only one of the embedding table and the output head.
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

}  // namespace foveal
