#include "families/qwen3_omni/voice/code_predictor.h"

#include "families/qwen3_omni/voice/talker.h"

namespace foveal::qwen3_omni {

CodePredictor::CodePredictor(const TalkerConfig& config, const Weights& weights)
    : kv_shape_(config.predictor.kv_shape(config.codebooks)), decoder_(config.predictor, weights) {
  const DecoderConfig& own = config.predictor;
  for (int i = 0; i < config.codebooks - 1; ++i) {
    codebooks_.push_back({{weights.as(WeightRole::kHead) / own.head_module / i, own.vocabulary, own.width},
                          (weights / own.module / "codec_embedding" / i).table("weight", own.vocabulary, own.width)});
  }
}

DecoderSequence CodePredictor::start(Backend& backend) const { return {decoder_, backend, kv_shape_}; }

void CodePredictor::complete(Step& s, DecoderSequence& sequence, Tensor hidden, Tensor frame,
                             Utterance& utterance) const {
  sequence.clear();
  Tensor rows = s.arena.take(2, hidden.columns);
  s.backend.copy(hidden, rows.slice_rows(0, 1));
  s.backend.copy(frame, rows.slice_rows(1, 1));
  std::vector<TokenId>& codes = utterance.frames.back();
  for (const Codebook& codebook : codebooks_) {
    const Arena::Scope scope(s.arena);
    std::vector<float> logits = read_logits(s, codebook.head(s, sequence.extend(s, rows)));
    codes.push_back(utterance.choose(static_cast<int>(codes.size()), logits));
    rows = rows.slice_rows(0, 1);
    s.backend.embed(*codebook.embedding, {&codes.back(), 1}, rows);
    s.backend.add(rows, frame);
  }
}

}  // namespace foveal::qwen3_omni
