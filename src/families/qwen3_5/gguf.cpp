#include "families/qwen3_5/gguf.h"

#include <cmath>

#include "base/error.h"
#include "families/config_fields.h"
#include "families/gguf_decoder.h"
#include "families/qwen3_vl/config.h"
#include "families/qwen3_vl/gguf.h"

namespace foveal::qwen3_5 {
namespace {

DeltaNetShape read_gguf_delta_net(const gguf::ModelFile& model) {
  const Settings& metadata = model.metadata();
  DeltaNetShape net{.key_heads = metadata.count(model.key("ssm.group_count"), kMostHeads),
                    .value_heads = metadata.count(model.key("ssm.time_step_rank"), kMostHeads),
                    .key_size = metadata.count(model.key("ssm.state_size"), kMaxHeadSize),
                    .window = metadata.count(model.key("ssm.conv_kernel"), kMostWindow)};
  const int value_width = metadata.count(model.key("ssm.inner_size"), net.value_heads * kMaxHeadSize);
  if (net.value_heads % net.key_heads != 0 || value_width % net.value_heads != 0) {
    gguf::refuse_damaged_file(model.path(), "the sizes of its delta nets do not fit each other");
  }
  net.value_size = value_width / net.value_heads;
  return net;
}

Json read_gguf_hybrid(const gguf::ModelFile& model, const DeltaNetShape& net) {
  const Settings& metadata = model.metadata();
  Json text = read_gguf_decoder(model);
  // The draft head counts as the last block.
  const int blocks = text["num_hidden_layers"];
  const int draft_blocks = metadata.get(model.key("nextn_predict_layers"), 0);
  if (draft_blocks < 0 || draft_blocks >= blocks)
    metadata.refuse_field(model.key("nextn_predict_layers"), "below block_count");
  const int turning = metadata.get<int>(model.key("rope.dimension_count"));
  text.update({{"num_hidden_layers", blocks - draft_blocks},
               {"partial_rotary_factor", turning / text["head_dim"].get<double>()},
               {"linear_num_key_heads", net.key_heads},
               {"linear_num_value_heads", net.value_heads},
               {"linear_key_head_dim", net.key_size},
               {"linear_value_head_dim", net.value_size},
               {"linear_conv_kernel_dim", net.window}});
  for (int layer = 0; layer < blocks - draft_blocks; ++layer) {
    text["layer_types"].push_back(model.has(fmt::format("blk.{}.ssm_a", layer)) ? "linear_attention"
                                                                                : "full_attention");
  }
  return text;
}

/// Where the file keeps what belongs to each value head.
struct ValueHeadOrders {
  /// In transformers the value heads of one key head lie together. The converter deals them out in rounds.
  static ValueHeadOrders dealt(const DeltaNetShape& net) {
    const int per_key = net.value_heads / net.key_heads;
    if (per_key == 1) return {};
    const auto order = [&](int before, int size) {
      return gguf::order_of(before + net.value_heads * size, [&](int index) {
        if (index < before) return index;
        const int head = (index - before) / size;
        return before + (head % per_key * net.key_heads + head / per_key) * size + (index - before) % size;
      });
    };
    return {order(0, 1), order(0, net.value_size), order(2 * net.key_width(), net.value_size)};
  }

  gguf::Order heads;
  gguf::Order values;
  gguf::Order channels;  ///< The queries and the keys come first.
};

void view_delta_net(const gguf::ModelFile& model, const std::string& module, const std::string& block,
                    const DeltaNetShape& net, const ValueHeadOrders& orders, gguf::Views& views) {
  const auto add = [&](const char* tensor, gguf::View view) {
    view.stored = block + view.stored;
    views.by_name[module + tensor] = std::move(view);
  };
  add("in_proj_qkv.weight", {"attn_qkv.weight", orders.channels});
  add("in_proj_z.weight", {"attn_gate.weight", orders.values});
  add("in_proj_b.weight", {"ssm_beta.weight", orders.heads});
  add("in_proj_a.weight", {"ssm_alpha.weight", orders.heads});
  add("conv1d.weight",
      {.stored = "ssm_conv1d.weight", .rows = orders.channels, .shape = {net.channels(), 1, net.window}});
  add("dt_bias", {"ssm_dt.bias", orders.heads});
  // The converter stores -exp(A_log).
  add("A_log", {.stored = "ssm_a", .rows = orders.heads, .restore = [](float rate) { return std::log(-rate); }});
  add("norm.weight", {"ssm_norm.weight"});
  add("out_proj.weight", {.stored = "ssm_out.weight", .columns = orders.values});

  // Qwen3-Next joins its projections. Early files keep both as they are, and later ones take the first apart.
  if (model.has(block + "ssm_in.weight")) {
    add("in_proj_qkvz.weight", {"ssm_in.weight"});
    add("in_proj_ba.weight", {"ssm_ba.weight"});
  } else if (model.has(block + "ssm_ba.weight")) {
    const int per_key = net.value_heads / net.key_heads;
    for (const int half : {0, 1}) {
      const auto place_of = [&](int head) { return (head / per_key * 2 + half) * per_key + head % per_key; };
      add(half == 0 ? "in_proj_b.weight" : "in_proj_a.weight",
          {"ssm_ba.weight", gguf::order_of(net.value_heads, place_of), true});
    }
  }
}

/// What every layer has beyond Qwen3's.
void view_hybrid_layer(const std::string& layer, const std::string& block, int width, gguf::Views& views) {
  views.add_modules(layer, block,
                    {{"post_attention_layernorm", "post_attention_norm"},
                     {"mlp.shared_expert.gate_proj", "ffn_gate_shexp"},
                     {"mlp.shared_expert.up_proj", "ffn_up_shexp"},
                     {"mlp.shared_expert.down_proj", "ffn_down_shexp"}});
  views.by_name[layer + "mlp.shared_expert_gate.weight"] = {.stored = block + "ffn_gate_inp_shexp.weight",
                                                            .shape = {1, width}};
}

gguf::Views view_hybrid(const gguf::ModelFile& model, const Json& text, const std::string& module,
                        const DeltaNetShape& net, const ValueHeadOrders& orders) {
  gguf::Views views = view_decoder(model, text, module);
  const int layers = text.at("num_hidden_layers");
  for (int index = 0; index < layers; ++index) {
    const std::string layer = fmt::format("{}.layers.{}.", module, index);
    const std::string block = fmt::format("blk.{}.", index);
    view_hybrid_layer(layer, block, text.at("hidden_size"), views);
    view_delta_net(model, layer + "linear_attn.", block, net, orders, views);
  }
  const std::string draft = fmt::format("blk.{}.", layers);
  view_layer(model, "mtp.layers.0.", draft, text, views);
  view_hybrid_layer("mtp.layers.0.", draft, text.at("hidden_size"), views);
  views.add_modules("mtp.", draft + "nextn.",
                    {{"fc", "eh_proj"},
                     {"pre_fc_norm_embedding", "enorm"},
                     {"pre_fc_norm_hidden", "hnorm"},
                     {"norm", "shared_head_norm"}});
  // These norms add 1 to their gains, and the converter has done so already.
  for (auto& [name, view] : views.by_name) {
    if (view.stored.ends_with("norm.weight") && !view.stored.ends_with("ssm_norm.weight")) {
      view.restore = [](float gain) { return gain - 1; };
    }
  }
  return views;
}

}  // namespace

gguf::Translation translate_gguf(const gguf::ModelFile& model, const gguf::ModelFile* mmproj) {
  // Ollama gives Qwen3-Next this architecture too.
  if (model.has("blk.0.ssm_ba.weight")) return translate_next_gguf(model, mmproj);
  const DeltaNetShape net = read_gguf_delta_net(model);
  const Json text = read_gguf_hybrid(model, net);
  gguf::Translation translation{
      .config = {{"model_type", text.contains("num_experts") ? "qwen3_5_moe" : "qwen3_5"}, {"text_config", text}},
      .tensors = view_hybrid(model, text, "model.language_model", net, ValueHeadOrders::dealt(net))};
  qwen3_vl::MergerNames without_deepstack = qwen3_vl::kMergers;
  without_deepstack.list = nullptr;
  qwen3_vl::add_gguf_tower(model, mmproj, "model.visual", without_deepstack, translation);
  return translation;
}

gguf::Translation translate_next_gguf(const gguf::ModelFile& model, const gguf::ModelFile* /*mmproj*/) {
  const DeltaNetShape net = read_gguf_delta_net(model);
  Json config = read_gguf_hybrid(model, net);
  config["model_type"] = "qwen3_next";
  return {.config = config, .tensors = view_hybrid(model, config, "model", net, {})};
}

}  // namespace foveal::qwen3_5
