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
  int shared_width = 0;           ///< Of an expert that every token takes, behind a gate of its own. 0 for none.
};

struct DeltaNetConfig {
  /// Whole key heads, with their value heads. With more ranks than those, several keep a copy of one.
  Shard::Heads heads_of(Shard shard) const { return shard.of_heads(shape.value_heads, shape.key_heads); }

  DeltaNetShape shape_of(Shard shard) const {
    const auto [values, keys] = heads_of(shard);
    return {keys.count, values.count, shape.key_size, shape.value_size, shape.window};
  }

  DeltaNetShape shape;
  std::vector<int> layers;
};

struct DecoderConfig {
  // Its places in the checkpoint. In a tied model the embedding table and the output head are one module.
  std::string module;
  std::string embedding_module;  ///< Empty if all its input comes as `MediaRows`.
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
  bool gated_attention = false;  ///< Each query head has a gate, whose sigmoid multiplies the head's output.
  float gain_offset = 0;         ///< Is added to the stored gains of the RMSNorms.
  Bias attention_bias = Bias::kNo;
  Bias mlp_bias = Bias::kNo;
  bool tied = false;  ///< The checkpoint need hold only one of the embedding table and the output head.
  std::optional<MoeConfig> moe;
  std::optional<DeltaNetConfig> delta_net;
  /// It guesses tokens for another decoder, and joins that one's hidden states to its own embeddings.
  bool is_draft_head = false;
  bool gives_logits = true;  ///< An embedder has no output head.

  /// BPE numbers its tokens from the commonest on. A draft head's output would take nine tenths of its time, so it
  /// reads only the first quarter of them.
  int logits() const { return is_draft_head ? (vocabulary + 3) / 4 : vocabulary; }
  int recurrent_layers() const { return delta_net ? static_cast<int>(delta_net->layers.size()) : 0; }
  /// Of one sequence's state, in all of a rank's recurrent layers.
  int state_values(Shard shard = {}) const {
    return delta_net ? recurrent_layers() * delta_net->shape_of(shard).state_values() : 0;
  }
  /// So many of a head's first channels turn with RoPE.
  int rotary_size() const { return rope.channels > 0 ? rope.channels : head_size; }

  KvShape kv_shape(int slots, Shard shard = {}) const {
    return {std::max(1, layers - recurrent_layers()), shard.of_heads(heads, kv_heads).kv.count, head_size, slots};
  }

  /// The channels of a rank's heads.
  Shard::Heads channels_of(Shard shard) const {
    const auto [queries, kv] = shard.of_heads(heads, kv_heads);
    return {{queries.first * head_size, queries.count * head_size}, {kv.first * head_size, kv.count * head_size}};
  }
};

}  // namespace foveal
