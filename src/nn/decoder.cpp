#include "nn/decoder.h"

#include "nn/feed_forward.h"
#include "nn/mixer.h"

namespace foveal {
namespace {

std::unique_ptr<Mixer> load_mixer(const DecoderConfig& config, const Weights& weights, int layer) {
  if (!config.delta_net) return load_self_attention(config, weights / "self_attn", layer);
  const std::vector<int>& recurrent = config.delta_net->layers;
  const auto place = std::ranges::lower_bound(recurrent, layer);
  const int before = static_cast<int>(place - recurrent.begin());
  return place != recurrent.end() && *place == layer
             ? load_delta_net(config, *config.delta_net, weights / "linear_attn", before)
             : load_self_attention(config, weights / "self_attn", layer - before);
}

void add_deepstack(Step& s, const Batch& batch, int level, int width, Residual& x) {
  for (const MediaRows& media : batch.media) {
    if (const Tensor features = media.level(level, width)) {
      s.backend.add(features, x.settle(s).slice_rows(media.first_row, features.rows));
    }
  }
}

// Settling early changes no bit, and the ranks still reduce in the same order.
void read_taps(Step& s, const Batch& batch, int layer, Residual& x) {
  for (const Tap& tap : batch.taps) {
    if (tap.layer != layer) continue;
    const Tensor stream = x.settle(s);
    s.backend.download(stream.slice_rows(tap.first_row, static_cast<int>(tap.out.size() / stream.columns)), tap.out);
  }
}

std::unique_ptr<Table> load_embeddings(const DecoderConfig& config, const Weights& weights) {
  if (config.embedding_module.empty()) return nullptr;
  return (weights / config.embedding_module).table("weight", config.vocabulary, config.width);
}

}  // namespace

struct Decoder::Layer {
  Layer(const DecoderConfig& config, const Weights& weights, int index)
      : mixer_norm(weights / "input_layernorm", config.width, config.epsilon, config.gain_offset),
        mixer(load_mixer(config, weights, index)),
        mlp_norm(weights / "post_attention_layernorm", config.width, config.epsilon, config.gain_offset),
        mlp(FeedForward::load(config, weights / "mlp", index)) {}

  void operator()(Step& s, Residual& x) const {
    const Arena::Scope scope(s.arena);
    x += (*mixer)(s, mixer_norm(s, x));
    x += (*mlp)(s, mlp_norm(s, x));
  }

  /// No later layer reads the other rows, so they only leave their keys and values, or their state.
  Residual as_last(Step& s, Residual& x, std::span<const int> rows, std::span<const SequenceRows> sequences) const {
    Residual wanted = x.select_rows(s, rows);
    s.only_rows = rows;
    s.paging.sequences = sequences;
    s.partial = s.partial.slice_rows(0, static_cast<int>(rows.size()));
    const Arena::Scope scope(s.arena);
    wanted += (*mixer)(s, mixer_norm(s, x));
    if (!rows.empty()) wanted += (*mlp)(s, mlp_norm(s, wanted));
    return wanted;
  }

  RmsNorm mixer_norm;
  std::unique_ptr<Mixer> mixer;
  RmsNorm mlp_norm;
  std::unique_ptr<FeedForward> mlp;
};

/// A draft head starts from a token's embedding and the decoder's hidden state at the token before.
struct Decoder::DraftInput {
  DraftInput(const DecoderConfig& config, const Weights& weights)
      : embedding_norm(weights / "pre_fc_norm_embedding", config.width, config.epsilon, config.gain_offset),
        hidden_norm(weights / "pre_fc_norm_hidden", config.width, config.epsilon, config.gain_offset),
        fc(weights.as(WeightRole::kSensitive) / "fc", config.width, 2 * config.width) {}

  Tensor operator()(Step& s, Tensor embeddings, std::span<const float> hidden_states) const {
    const int width = embeddings.columns;
    const Tensor uploaded = s.arena.take(embeddings.rows, width);
    s.backend.upload(hidden_states, uploaded);
    Residual embedding(embeddings);
    Residual hidden(uploaded);
    const Tensor joined = s.arena.take(embeddings.rows, 2 * width);
    s.backend.copy(embedding_norm(s, embedding), joined.slice_columns(0, width));
    s.backend.copy(hidden_norm(s, hidden), joined.slice_columns(width, width));
    return fc(s, joined);
  }

  RmsNorm embedding_norm;
  RmsNorm hidden_norm;
  Linear fc;
};

Decoder::Decoder(const DecoderConfig& config, const Weights& weights)
    : width_(config.width),
      rotary_size_(config.rotary_size()),
      embeddings_(load_embeddings(config, weights)),
      draft_input_(config.is_draft_head ? std::make_unique<DraftInput>(config, weights / config.module) : nullptr),
      rope_(Rope::interleaved(rotary_size_, config.rope)),
      final_norm_(weights / config.module / "norm", config.width, config.epsilon, config.gain_offset) {
  for (int index = 0; index < config.layers; ++index)
    layers_.emplace_back(config, weights / config.module / "layers" / index, index);
}

Decoder::~Decoder() = default;

Tensor Decoder::embed(Step& s, const Batch& batch) const {
  const Tensor x = s.arena.take(batch.rows(), width_);
  if (embeddings_) s.backend.embed(*embeddings_, batch.tokens, x);
  for (const MediaRows& media : batch.media) {
    s.backend.copy(media.level(0, width_), x.slice_rows(media.first_row, media.rows.rows));
  }
  return draft_input_ ? (*draft_input_)(s, x, batch.hidden) : x;
}

Tensor Decoder::operator()(Step& s, const Batch& batch, std::span<const SequenceRows> wanted_sequences) const {
  s.partial = s.arena.take(batch.rows(), width_);
  s.rotation = s.arena.take(batch.rows(), rotary_size_);
  rope_.write_rotations(s.backend, batch.positions, s.rotation);

  Residual x(embed(s, batch));
  read_taps(s, batch, 0, x);
  const int depth = static_cast<int>(layers_.size());
  const auto is_added_last = [&](const MediaRows& media) { return bool{media.level(depth, width_)}; };
  const bool skips_rows =
      std::ssize(batch.wanted_rows) < batch.rows() && std::ranges::none_of(batch.media, is_added_last);
  for (int index = 0; index < depth - (skips_rows ? 1 : 0); ++index) {
    layers_[index](s, x);
    read_taps(s, batch, index + 1, x);
    add_deepstack(s, batch, index + 1, width_, x);
  }

  Residual wanted = skips_rows ? layers_.back().as_last(s, x, batch.wanted_rows, wanted_sequences)
                               : x.select_rows(s, batch.wanted_rows);
  return final_norm_(s, wanted);
}

}  // namespace foveal
