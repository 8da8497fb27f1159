#include "api/openai/extensions.h"

#include <cmath>

namespace foveal::openai {

double rounded(double value) { return std::round(value * 1000) / 1000; }

const char* name_of(FinishReason reason) {
  if (reason == FinishReason::kCancelled) return "cancelled";
  if (reason == FinishReason::kRepetition) return "repetition";
  return reason == FinishReason::kLength ? "length" : "stop";
}

Json media_of(const Result& result) {
  Json list = Json::array();
  for (const MediaInfo& media : result.media) {
    list.push_back({{"kind", media.kind},
                    {"source_width", media.source_width},
                    {"source_height", media.source_height},
                    {"width", media.width},
                    {"height", media.height},
                    {"tokens", media.tokens}});
    if (media.page > 0) list.back()["page"] = media.page;
    if (media.kind == "image") continue;
    list.back().update(
        {{"frames", media.frames}, {"seconds", rounded(media.seconds)}, {"audio_tokens", media.audio_tokens}});
  }
  return list;
}

Json boxes_of(const Result& result) {
  Json list = Json::array();
  for (const Box& box : result.boxes) {
    list.push_back(
        {{"label", box.label}, {"left", box.left}, {"top", box.top}, {"right", box.right}, {"bottom", box.bottom}});
  }
  return list;
}

Json timings_of(const Result& result) {
  const Timings& timings = result.timings;
  return {{"preprocess_ms", rounded(timings.preprocess_ms)},
          {"encode_ms", rounded(timings.encode_ms)},
          {"prefill_ms", rounded(timings.prefill_ms)},
          {"first_token_ms", rounded(timings.first_token_ms)},
          {"decode_tokens_per_s", rounded(timings.decode_tokens_per_s)}};
}

}  // namespace foveal::openai
