#include "nn/parameter_counts.h"

namespace foveal {
namespace {

void count_tower(const TowerConfig& tower, Census& census) {
  const std::int64_t width = tower.width;
  const std::int64_t joined = width * tower.patches_per_token();
  census.tower_weights = width * tower.patch_values() + tower.layers * width * (4 * width + 2 * tower.mlp_width);
  census.others += width * (1 + tower.position_side * tower.position_side);
  census.others += tower.layers * (9 * width + tower.mlp_width);
  census.others += 2 * width;
  if (tower.kind == TowerKind::kSiglip) {
    census.tower_weights += joined * tower.out_width;
    return;
  }
  const std::int64_t taps = std::ssize(tower.deepstack_taps);
  census.tower_weights += (1 + taps) * joined * (joined + tower.out_width);
  census.others += (1 + taps) * (joined + tower.out_width) + taps * 2 * joined;
}

void count_audio(const AudioConfig& audio, Census& census) {
  const std::int64_t width = audio.width;
  const std::int64_t channels = audio.channels;
  census.tower_weights += 9 * channels * (1 + 2 * channels) + width * channels * audio.bands();
  census.tower_weights += audio.layers * width * (4 * width + 2 * audio.mlp_width) + width * (width + audio.out_width);
  census.others += 3 * channels + audio.layers * (9 * width + audio.mlp_width) + 3 * width + audio.out_width;
}

}  // namespace

Census::Census(const ModelConfig& config) {
  const DecoderConfig& decoder = config.decoder;
  const std::int64_t width = decoder.width;
  const std::int64_t query_width = decoder.heads * decoder.head_size;
  const std::int64_t qkv_width = query_width + 2 * decoder.kv_heads * decoder.head_size;
  const std::int64_t experts = decoder.moe ? decoder.moe->experts : 1;
  decoder_weights = decoder.layers * width * (query_width + 2 * experts * decoder.mlp_width);
  sensitive_weights = decoder.layers * width * (qkv_width + experts * decoder.mlp_width);
  router_weights = decoder.moe ? decoder.layers * width * experts : 0;
  head_weights = width * decoder.vocabulary;
  untied_embeddings = decoder.tied ? 0 : head_weights;
  others = width + decoder.layers * 2 * (width + (decoder.head_norms ? decoder.head_size : 0));
  if (config.tower) count_tower(*config.tower, *this);
  if (config.audio) count_audio(*config.audio, *this);
}

}  // namespace foveal
