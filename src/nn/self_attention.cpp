#include "nn/attention.h"
#include "nn/mixer.h"

namespace foveal {
namespace {

/// The queries, the keys, the values, and then any gates.
std::vector<Projection> attention_inputs(const DecoderConfig& config, const Weights& weights, Shard::Heads kept) {
  const int size = config.head_size;
  std::vector<Projection> parts;
  // With gates, `q_proj` has each head's query and then its gate.
  const auto add_of_each_head = [&](int offset) {
    for (int first = kept.queries.first; first < kept.queries.first + kept.queries.count; first += size) {
      parts.push_back({weights / "q_proj", 2 * config.heads * size, {2 * first + offset, size}});
    }
  };
  config.gated_attention ? add_of_each_head(0)
                         : parts.push_back({weights / "q_proj", config.heads * size, kept.queries});
  for (const char* module : {"k_proj", "v_proj"}) parts.push_back({weights / module, config.kv_heads * size, kept.kv});
  if (config.gated_attention) add_of_each_head(size);
  return parts;
}

struct SelfAttention final : Mixer {
  SelfAttention(const DecoderConfig& config, const Weights& weights, int index, Shard::Heads kept)
      : layer(index),
        query_width(kept.queries.count),
        gate_width(config.gated_attention ? query_width : 0),
        qkv_proj(attention_inputs(config, weights.as(WeightRole::kSensitive), kept), {config.width},
                 config.attention_bias),
        head_norms(config.head_norms ? HeadNorms(weights / "q_norm", weights / "k_norm", config) : HeadNorms()),
        o_proj(weights / "o_proj", config.width, config.heads * config.head_size, kept.queries, config.attention_bias) {
  }

  Partial operator()(Step& s, Tensor x) const override {
    const Tensor queries = s.arena.take(x.rows, query_width);
    const Tensor projected = qkv_proj(s, x);
    const int qkv_width = projected.columns - gate_width;
    norm_rope_cache(s, projected.slice_columns(0, qkv_width), head_norms, layer, queries);
    if (s.wants_no_rows()) return Partial({});
    const Tensor attended = attend(s, s.wanted_rows_of(queries), layer);
    if (gate_width > 0) {
      s.backend.gate_by_sigmoid(s.wanted_rows_of(projected.slice_columns(qkv_width, gate_width)), attended);
    }
    return o_proj(s, attended);
  }

  int layer;
  int query_width;
  int gate_width;
  Linear qkv_proj;
  HeadNorms head_norms;
  OutputLinear o_proj;
};

}  // namespace

std::unique_ptr<Mixer> load_self_attention(const DecoderConfig& config, const Weights& weights, int index) {
  return std::make_unique<SelfAttention>(config, weights, index, config.channels_of(weights.shard()));
}

}  // namespace foveal
