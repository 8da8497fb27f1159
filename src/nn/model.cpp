#include "nn/model.h"

#include <algorithm>

namespace foveal {
namespace {

std::unique_ptr<Encoder> load_encoder(const std::optional<EncoderConfig>& config, const Weights& weights) {
  return config ? config->load(weights.as(WeightRole::kTower)) : nullptr;
}

std::optional<GatheredLinear> load_head(const DecoderConfig& config, const Weights& weights) {
  if (!config.gives_logits) return {};
  return GatheredLinear(weights.as(WeightRole::kHead) / config.head_module, config.logits(), config.vocabulary,
                        config.width);
}

/// Describes the wanted rows as a batch of their own, in which each row still sees the same tokens.
void find_wanted_sequences(const Batch& batch, std::vector<SequenceRows>& wanted) {
  wanted.clear();
  for (int index = 0; index < std::ssize(batch.wanted_rows); ++index) {
    const int row = batch.wanted_rows[index];
    const SequenceRows& own = *std::prev(std::ranges::upper_bound(batch.sequences, row, {}, &SequenceRows::first_row));
    const bool goes_on = index > 0 && row > own.first_row && row == batch.wanted_rows[index - 1] + 1;
    if (!goes_on) wanted.push_back({.first_row = index, .blocks = own.blocks});
    ++wanted.back().rows;
    wanted.back().length = Paging().visible(own, row - own.first_row);
  }
}

}  // namespace

Model::Model(const ModelConfig& config, const Weights& weights, Communicator& ranks)
    : config_(config),
      backend_(weights.backend()),
      ranks_(ranks),
      arena_(backend_),
      head_(load_head(config.decoder, weights)),
      decoder_(config.decoder, weights),
      vision_(load_encoder(config.vision, weights)),
      audio_(load_encoder(config.audio, weights)) {}

std::unique_ptr<ModelCache> Model::make_cache(CacheSize size) const {
  const Shard shard{ranks_.rank(), ranks_.size()};
  auto cache = std::make_unique<ModelCache>();
  cache->kv = backend_.make_kv_cache(config_.decoder.kv_shape(size.tokens, shard));
  if (config_.decoder.delta_net) cache->states = Buffer(backend_, size.states, config_.decoder.state_values(shard));
  return cache;
}

Tensor Model::forward(const Batch& batch, ModelCache& cache) {
  arena_.clear();
  Step s = step();
  s.cache = cache.kv.get();
  s.states = cache.states.tensor();
  s.state_runs = batch.state_runs;
  s.paging = {.sequences = batch.sequences, .block_size = batch.block_size};
  s.slots = batch.slots;
  find_wanted_sequences(batch, wanted_sequences_);
  const Tensor hidden = decoder_(s, batch, wanted_sequences_);
  check_weights();
  return hidden;
}

Tensor Model::compute_logits(Tensor hidden) {
  if (!head_) refuse("this model is an embedder, and has no output head; load it with `task=generate`");
  const Arena::Scope scope(arena_);
  Step s = step();
  const Tensor logits = (*head_)(s, hidden);
  check_weights();
  return logits;
}

Tensor Model::compute_logits(std::span<const float> hidden) {
  const Arena::Scope scope(arena_);
  const int width = config_.decoder.width;
  const Tensor rows = arena_.take(static_cast<int>(hidden.size() / width), width);
  backend_.upload(hidden, rows);
  return compute_logits(rows);
}

const Encoder& Model::encoder_of(const EncoderInput& input) const {
  const Encoder* encoder = (std::holds_alternative<Patches>(input) ? vision_ : audio_).get();
  invariant(encoder != nullptr);
  return *encoder;
}

int Model::row_width(const EncoderInput& input) const { return encoder_of(input).row_width(); }

Job Model::encode(EncoderInput input, Tensor out) {
  std::vector<EncoderTask> tasks;
  tasks.push_back({std::move(input), out});
  return encode(std::move(tasks));
}

Job Model::encode(std::vector<EncoderTask> tasks) {
  const Encoder& encoder = encoder_of(tasks.front().input);
  return encoder.encode(backend_, arena_, std::move(tasks));
}

int Model::ample_tokens(const EncoderInput& input) const {
  return ample_encoder_rows(backend_.pool().size()) / encoder_of(input).rows_per_token();
}

}  // namespace foveal
