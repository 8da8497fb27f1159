#include "nn/decoder.h"

#include "nn/attention.h"
#include "nn/feed_forward.h"

namespace foveal {
namespace {

struct Attention {
  Attention(const DecoderConfig& config, const Weights& weights, int index)
      : Attention(config, weights, index, config.channels_of(weights.shard())) {}

  Attention(const DecoderConfig& config, const Weights& weights, int index, Shard::Heads kept)
      : layer(index),
        query_width(kept.queries.count),
        qkv_proj({{weights.as(WeightRole::kSensitive) / "q_proj", config.heads * config.head_size, kept.queries},
                  {weights / "k_proj", config.kv_heads * config.head_size, kept.kv},
                  {weights / "v_proj", config.kv_heads * config.head_size, kept.kv}},
                 {config.width}, config.attention_bias),
        head_norms(config.head_norms
                       ? HeadNorms(weights / "q_norm", weights / "k_norm", config.head_size, config.epsilon)
                       : HeadNorms()),
        o_proj(weights / "o_proj", config.width, config.heads * config.head_size, kept.queries, config.attention_bias) {
  }

  Partial operator()(Step& s, Tensor x) const {
    const Tensor queries = s.arena.take(x.rows, query_width);
    norm_rope_cache(s, qkv_proj(s, x), head_norms, layer, queries);
    return o_proj(s, attend(s, queries, layer));
  }

  int layer;
  int query_width;
  Linear qkv_proj;
  HeadNorms head_norms;
  OutputLinear o_proj;
};

void add_deepstack(Step& s, const Batch& batch, int level, int width, Residual& x) {
  for (const MediaRows& media : batch.media) {
    if (const Tensor features = media.level(level, width)) {
      s.backend.add(features, x.settle(s).slice_rows(media.first_row, features.rows));
    }
  }
}

}  // namespace

struct Decoder::Layer {
  Layer(const DecoderConfig& config, const Weights& weights, int index)
      : attention_norm(weights / "input_layernorm", config.width, config.epsilon),
        attention(config, weights / "self_attn", index),
        mlp_norm(weights / "post_attention_layernorm", config.width, config.epsilon),
        mlp(FeedForward::load(config, weights / "mlp", index)) {}

  void operator()(Step& s, Residual& x) const {
    const Arena::Scope scope(s.arena);
    x += attention(s, attention_norm(s, x));
    x += (*mlp)(s, mlp_norm(s, x));
  }

  RmsNorm attention_norm;
  Attention attention;
  RmsNorm mlp_norm;
  std::unique_ptr<FeedForward> mlp;
};

Decoder::Decoder(const DecoderConfig& config, const Weights& weights)
    : width_(config.width),
      head_size_(config.head_size),
      embeddings_((weights / config.embedding_module).table("weight", config.vocabulary, width_)),
      rope_(Rope::interleaved(config.head_size, config.rope)),
      final_norm_(weights / config.module / "norm", config.width, config.epsilon) {
  for (int index = 0; index < config.layers; ++index)
    layers_.emplace_back(config, weights / config.module / "layers" / index, index);
}

Decoder::~Decoder() = default;

Tensor Decoder::embed(Step& s, const Batch& batch) const {
  const Tensor x = s.arena.take(batch.rows(), width_);
  s.backend.embed(*embeddings_, batch.tokens, x);
  for (const MediaRows& media : batch.media) {
    s.backend.copy(media.level(0, width_), x.slice_rows(media.first_row, media.rows.rows));
  }
  return x;
}

Tensor Decoder::operator()(Step& s, const Batch& batch) const {
  s.partial = s.arena.take(batch.rows(), width_);
  s.rotation = s.arena.take(batch.rows(), head_size_);
  rope_.write_rotations(s.backend, batch.positions, s.rotation);

  Residual x(embed(s, batch));
  for (int index = 0; index < std::ssize(layers_); ++index) {
    layers_[index](s, x);
    add_deepstack(s, batch, index + 1, width_, x);
  }

  Residual wanted = x.select_rows(s, batch.wanted_rows);
  return final_norm_(s, wanted);
}

}  // namespace foveal
