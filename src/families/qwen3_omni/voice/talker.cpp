#include "families/qwen3_omni/voice/talker.h"

#include <cmath>

namespace foveal::qwen3_omni {

Talker::Talker(const TalkerConfig& config, const DecoderConfig& thinker, const Weights& weights)
    : config_(config),
      thinker_width_(thinker.width),
      thinker_embeddings_((weights / thinker.embedding_module).table("weight", thinker.vocabulary, thinker.width)),
      text_projection_(weights.as(WeightRole::kSensitive) / "talker.text_projection", config.decoder.width,
                       config.resizer_width, thinker.width),
      hidden_projection_(weights.as(WeightRole::kSensitive) / "talker.hidden_projection", config.decoder.width,
                         config.resizer_width, thinker.width),
      codec_embedding_(
          (weights / "talker.model.codec_embedding").table("weight", config.decoder.vocabulary, config.decoder.width)),
      decoder_(config.decoder, weights),
      codec_head_(weights.as(WeightRole::kHead) / config.decoder.head_module, config.decoder.vocabulary,
                  config.decoder.width) {}

DecoderSequence Talker::start(Backend& backend, int most_rows) const {
  return {decoder_, backend, config_.decoder.kv_shape(most_rows)};
}

Tensor Talker::embed_text(Step& s, std::span<const TokenId> tokens) const {
  const Tensor x = s.arena.take(static_cast<int>(tokens.size()), thinker_width_);
  s.backend.embed(*thinker_embeddings_, tokens, x);
  return text_projection_(s, x);
}

Tensor Talker::embed_codes(Step& s, std::span<const TokenId> codes) const {
  const Tensor x = s.arena.take(static_cast<int>(codes.size()), config_.decoder.width);
  s.backend.embed(*codec_embedding_, codes, x);
  return x;
}

Tensor Talker::embed_turns(Step& s, const UserTurns& turns, Interval part, std::span<const float> taps) const {
  const Tensor rows = embed_text(s, std::span(turns.tokens).subspan(part.first, part.count));
  const std::span<const int> tap_of = std::span(turns.taps).subspan(part.first, part.count);
  for (int first = 0, end = 1; first < part.count; first = end++) {
    if (tap_of[first] < 0) continue;
    while (end < part.count && tap_of[end] >= 0) ++end;
    const Arena::Scope scope(s.arena);
    const Tensor heard = s.arena.take(end - first, thinker_width_);
    s.backend.upload(taps.subspan(std::size_t{1} * tap_of[first] * thinker_width_, heard.size()), heard);
    s.backend.copy(hidden_projection_(s, heard), rows.slice_rows(first, heard.rows));
  }
  return rows;
}

Tensor Talker::embed_opening(Step& s, std::span<const TokenId> reply, int voice) const {
  const TokenId pad = config_.text.pad;
  const auto [no_thinking, thought_start, thought_end] = config_.no_thinking;
  const TokenId text[] = {reply[0], reply[1], reply[2], pad, pad, pad, pad, config_.text.start, reply[3]};
  const TokenId codes[] = {no_thinking, thought_start, thought_end, config_.voices[voice], config_.pad, config_.start};
  const Tensor rows = embed_text(s, text);
  s.backend.add(embed_codes(s, codes), rows.slice_rows(kTurnHeaderTokens, std::size(codes)));
  return rows;
}

std::vector<float> Talker::first_code_logits(Step& s, Tensor hidden) const {
  std::vector<float> logits = read_logits(s, codec_head_(s, hidden));
  for (TokenId id = config_.predictor.vocabulary; id < std::ssize(logits); ++id) {
    if (id != config_.end) logits[id] = -INFINITY;
  }
  return logits;
}

std::vector<float> read_logits(Step& s, Tensor logits) {
  std::vector<float> values(logits.size());
  s.backend.download(logits, values);
  if (std::ranges::all_of(values, [](float value) { return std::isfinite(value); })) return values;
  fail("the talker gave NaN or infinite logits, so its weights are probably damaged; download the model again");
}

}  // namespace foveal::qwen3_omni
