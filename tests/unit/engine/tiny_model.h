#pragma once

#include <fmt/ranges.h>

#include <cmath>
#include <random>

#include "checkpoint/checkpoint.h"
#include "families/small_model.h"
#include "support/safetensors_file.h"

namespace foveal {

/// A Qwen3-VL of two layers and two blocks, with random weights.
class TinyModel : public SmallModel {
 public:
  explicit TinyModel(unsigned seed = 1) : SmallModel("qwen3_vl", kVisionTemplate), random_(seed) {
    folder.write("config.json", R"({"model_type": "qwen3_vl", "tie_word_embeddings": true,
        "text_config": {"num_hidden_layers": 2, "hidden_size": 48, "num_attention_heads": 4, "num_key_value_heads": 2,
                        "head_dim": 16, "intermediate_size": 80, "vocab_size": 210, "max_position_embeddings": 9000},
        "vision_config": {"depth": 2, "hidden_size": 24, "num_heads": 2, "intermediate_size": 40, "patch_size": 16,
                          "spatial_merge_size": 2, "temporal_patch_size": 2, "num_position_embeddings": 9,
                          "out_hidden_size": 48, "deepstack_visual_indexes": [0]}})");
    add_decoder("model.language_model.");
    add_tower("model.visual.");
    folder.write("model.safetensors", safetensors_file(fmt::format("{{{}}}", fmt::join(entries_, ",")), data_));
  }

 private:
  void add_decoder(const std::string& top) {
    add(top + "embed_tokens", {210, 48});
    add(top + "norm", {48});
    for (const std::string& layer : {top + "layers.0.", top + "layers.1."}) {
      for (const char* norm : {"input_layernorm", "post_attention_layernorm"}) add(layer + norm, {48});
      for (const char* norm : {"self_attn.q_norm", "self_attn.k_norm"}) add(layer + norm, {16});
      for (const char* projection : {"self_attn.k_proj", "self_attn.v_proj"}) add(layer + projection, {32, 48});
      for (const char* projection : {"mlp.gate_proj", "mlp.up_proj"}) add(layer + projection, {80, 48});
      add(layer + "self_attn.q_proj", {64, 48});
      add(layer + "self_attn.o_proj", {48, 64});
      add(layer + "mlp.down_proj", {48, 80});
    }
  }

  void add_tower(const std::string& top) {
    add(top + "pos_embed", {9, 24});
    add_with_bias(top + "patch_embed.proj", {24, 3, 2, 16, 16});
    for (const std::string& block : {top + "blocks.0.", top + "blocks.1."}) {
      for (const char* norm : {"norm1", "norm2"}) add_with_bias(block + norm, {24});
      add_with_bias(block + "attn.qkv", {72, 24});
      add_with_bias(block + "attn.proj", {24, 24});
      add_with_bias(block + "mlp.linear_fc1", {40, 24});
      add_with_bias(block + "mlp.linear_fc2", {24, 40});
    }
    for (const auto& [merger, norm] : {std::pair{top + "merger.", 24}, {top + "deepstack_merger_list.0.", 96}}) {
      add_with_bias(merger + "norm", {norm});
      add_with_bias(merger + "linear_fc1", {96, 96});
      add_with_bias(merger + "linear_fc2", {48, 96});
    }
  }

  void add_with_bias(const std::string& module, const Shape& shape) {
    add(module, shape);
    add(module, {shape[0]}, "bias");
  }

  void add(const std::string& module, const Shape& shape, const char* leaf = "weight") {
    const Slice whole = Slice::whole(shape);
    std::normal_distribution<float> normal(0, whole.rows == 1 ? 1 : 1 / std::sqrt(static_cast<float>(whole.columns)));
    const std::size_t start = data_.size();
    for (int i = 0; i < whole.rows * whole.columns; ++i) {
      const float value = normal(random_);
      data_.append(reinterpret_cast<const char*>(&value), sizeof value);
    }
    entries_.push_back(fmt::format(R"("{}.{}": {{"dtype": "F32", "shape": [{}], "data_offsets": [{}, {}]}})", module,
                                   leaf, fmt::join(shape, ","), start, data_.size()));
  }

  std::mt19937 random_;
  std::vector<std::string> entries_;
  std::string data_;
};

}  // namespace foveal
