#include "nn/model.h"

#include "families/qwen3_vl/tower.h"
#include "families/idefics3/tower.h"

namespace foveal {
namespace {

GatheredLinear load_head(const DecoderConfig& decoder, const Weights& weights) {
  const Weights module = decoder.tied ? weights / decoder.module / "embed_tokens" : weights / decoder.head_module;
  return {module, decoder.vocabulary, decoder.width};
}

std::unique_ptr<Tower> load_tower(const TowerConfig& config, const Weights& weights) {
  if (config.kind == TowerKind::kSiglip) return std::make_unique<SiglipTower>(config, weights / "model");
  return std::make_unique<Qwen3Tower>(config,
                                      weights / (config.kind == TowerKind::kOmni ? "thinker" : "model") / "visual");
}

std::unique_ptr<AudioEncoder> load_audio_encoder(const AudioConfig& config, const Weights& weights) {
  return std::make_unique<AudioEncoder>(config, weights / "thinker" / "audio_tower");
}

}  // namespace

Model::Model(const ModelConfig& config, const Weights& weights, Communicator& ranks)
    : config_(config),
      backend_(weights.backend()),
      ranks_(ranks),
      arena_(backend_),
      head_(load_head(config.decoder, weights.as(WeightRole::kHead))),
      decoder_(config.decoder, weights / config.decoder.module),
      tower_(config.tower ? load_tower(*config.tower, weights.as(WeightRole::kTower)) : nullptr),
      audio_encoder_(config.audio ? load_audio_encoder(*config.audio, weights.as(WeightRole::kTower)) : nullptr) {}

std::unique_ptr<KvCache> Model::make_kv_cache(int slots) const {
  return backend_.make_kv_cache(config_.decoder.kv_shape(slots, {ranks_.rank(), ranks_.size()}));
}

Tensor Model::forward(const Batch& batch, KvCache& cache) {
  arena_.clear();
  Step s = step();
  s.cache = &cache;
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

int Model::row_width(const EncoderInput& input) const {
  return config_.tower && std::holds_alternative<Patches>(input) ? config_.tower->row_width() : config_.decoder.width;
}

Job Model::encode(EncoderInput input, Tensor out) {
  if (auto* patches = std::get_if<Patches>(&input)) {
    invariant(tower_ != nullptr);
    return tower_->encode(backend_, arena_, std::move(*patches), out);
  }
  invariant(audio_encoder_ != nullptr);
  return audio_encoder_->encode(backend_, arena_, std::get<MelFrames>(std::move(input)), out);
}

}  // namespace foveal
