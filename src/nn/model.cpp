#include "nn/model.h"

namespace foveal {
namespace {

std::unique_ptr<Encoder> load_encoder(const std::optional<EncoderConfig>& config, const Weights& weights) {
  return config ? config->load(weights.as(WeightRole::kTower)) : nullptr;
}

}  // namespace

Model::Model(const ModelConfig& config, const Weights& weights, Communicator& ranks)
    : config_(config),
      backend_(weights.backend()),
      ranks_(ranks),
      arena_(backend_),
      head_(weights.as(WeightRole::kHead) / config.decoder.head_module, config.decoder.vocabulary,
            config.decoder.width),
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
  return decoder_(s, batch);
}

Tensor Model::compute_logits(Tensor hidden) {
  const Arena::Scope scope(arena_);
  Step s = step();
  return head_(s, hidden);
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
  const Encoder& encoder = encoder_of(input);
  return encoder.encode(backend_, arena_, std::move(input), out);
}

}  // namespace foveal
