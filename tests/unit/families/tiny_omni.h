#pragma once

#include <cmath>
#include <map>
#include <random>
#include <ranges>

#include "checkpoint/checkpoint.h"
#include "families/qwen3_omni/config.h"

namespace foveal {

/// An Omni thinker of two layers, with one block in each encoder. Its random weights are bfloat16 values, as published
/// ones are, and every token takes all three experts, so that no rounding changes its route.
class TinyOmni final : public Checkpoint {
 public:
  TinyOmni() {
    add_decoder("thinker.model.");
    add("thinker.lm_head", {90, 48});
    add_tower("thinker.visual.");
    add_audio_encoder("thinker.audio_tower.");
  }

  static ModelConfig config() {
    return qwen3_omni::read_config(Settings::parse(R"({"model_type": "qwen3_omni_moe", "thinker_config": {
        "text_config": {"num_hidden_layers": 2, "hidden_size": 48, "num_attention_heads": 4, "num_key_value_heads": 2,
                        "head_dim": 128, "intermediate_size": 8, "moe_intermediate_size": 40, "num_experts": 3,
                        "num_experts_per_tok": 3, "vocab_size": 90, "max_position_embeddings": 9000},
        "vision_config": {"depth": 1, "hidden_size": 72, "num_heads": 1, "intermediate_size": 40, "patch_size": 4,
                          "spatial_merge_size": 2, "temporal_patch_size": 2, "num_position_embeddings": 9,
                          "out_hidden_size": 48, "deepstack_visual_indexes": [0]},
        "audio_config": {"encoder_layers": 1, "d_model": 32, "encoder_attention_heads": 2, "encoder_ffn_dim": 40,
                         "num_mel_bins": 16, "downsample_hidden_size": 6, "n_window": 20, "output_dim": 48}}})",
                                                   "the tiny model"))
        .model;
  }

  std::string name() const override { return "the tiny model"; }
  std::string fingerprint() const override { return name(); }

  std::vector<std::string> tensors() const override {
    const auto names = std::views::keys(tensors_);
    return {names.begin(), names.end()};
  }

  std::optional<Shape> shape(const std::string& tensor) const override {
    const auto found = tensors_.find(tensor);
    return found == tensors_.end() ? std::nullopt : std::optional(found->second.first);
  }

  /// Only whole tensors.
  LazyTensor read(const std::string& tensor, const Slice& slice) const override {
    const HostTensor& whole = tensors_.at(tensor).second;
    invariant(slice.rows == whole.rows && slice.columns == whole.columns);
    return whole;
  }

 private:
  void add_decoder(const std::string& top) {
    add(top + "embed_tokens", {90, 48});
    add(top + "norm", {48});
    for (const std::string& layer : {top + "layers.0.", top + "layers.1."}) {
      for (const char* norm : {"input_layernorm", "post_attention_layernorm"}) add(layer + norm, {48});
      for (const char* norm : {"self_attn.q_norm", "self_attn.k_norm"}) add(layer + norm, {128});
      for (const char* projection : {"self_attn.k_proj", "self_attn.v_proj"}) add(layer + projection, {256, 48});
      add(layer + "self_attn.q_proj", {512, 48});
      add(layer + "self_attn.o_proj", {48, 512});
      add(layer + "mlp.gate", {3, 48});
      for (const char* expert : {"mlp.experts.0.", "mlp.experts.1.", "mlp.experts.2."}) {
        for (const char* projection : {"gate_proj", "up_proj"}) add(layer + expert + projection, {40, 48});
        add(layer + expert + "down_proj", {48, 40});
      }
    }
  }

  void add_tower(const std::string& top) {
    add(top + "pos_embed", {9, 72});
    add_with_bias(top + "patch_embed.proj", {72, 3, 2, 4, 4});
    for (const char* norm : {"blocks.0.norm1", "blocks.0.norm2"}) add_with_bias(top + norm, {72});
    add_with_bias(top + "blocks.0.attn.qkv", {216, 72});
    add_with_bias(top + "blocks.0.attn.proj", {72, 72});
    add_with_bias(top + "blocks.0.mlp.linear_fc1", {40, 72});
    add_with_bias(top + "blocks.0.mlp.linear_fc2", {72, 40});
    for (const auto& [merger, norm] : {std::pair{top + "merger.", 72}, {top + "merger_list.0.", 288}}) {
      add_with_bias(merger + "ln_q", {norm});
      add_with_bias(merger + "mlp.0", {288, 288});
      add_with_bias(merger + "mlp.2", {48, 288});
    }
  }

  void add_audio_encoder(const std::string& top) {
    add_with_bias(top + "conv2d1", {6, 1, 3, 3});
    for (const char* convolution : {"conv2d2", "conv2d3"}) add_with_bias(top + convolution, {6, 6, 3, 3});
    add(top + "conv_out", {32, 12});
    for (const char* norm : {"layers.0.self_attn_layer_norm", "layers.0.final_layer_norm", "ln_post"}) {
      add_with_bias(top + norm, {32});
    }
    for (const char* square : {"q_proj", "k_proj", "v_proj", "out_proj"}) {
      add_with_bias(top + "layers.0.self_attn." + square, {32, 32});
    }
    add_with_bias(top + "layers.0.fc1", {40, 32});
    add_with_bias(top + "layers.0.fc2", {32, 40});
    add_with_bias(top + "proj1", {32, 32});
    add_with_bias(top + "proj2", {48, 32});
  }

  void add_with_bias(const std::string& module, const Shape& shape) {
    add(module, shape);
    add(module, {shape[0]}, ".bias");
  }

  void add(const std::string& module, const Shape& shape, const char* leaf = ".weight") {
    const Slice whole = Slice::whole(shape);
    std::normal_distribution<float> normal(0, whole.rows == 1 ? 1 : 1 / std::sqrt(static_cast<float>(whole.columns)));
    std::vector<float> values(whole.rows * whole.columns);
    for (float& value : values) value = std::bit_cast<float>(std::bit_cast<int>(normal(random_)) & ~0xFFFF);
    tensors_[module + leaf] = {shape, HostTensor::from_floats(values, whole.rows)};
  }

  std::mt19937 random_{1};
  std::map<std::string, std::pair<Shape, HostTensor>> tensors_;
};

}  // namespace foveal
