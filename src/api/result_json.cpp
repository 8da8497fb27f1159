#include "api/result_json.h"

#include <fmt/format.h>

#include <charconv>
#include <cmath>

namespace foveal::api {
namespace {

Json logprobs_of(const Result& result) {
  Json steps = Json::array();
  for (const std::vector<TokenLogprob>& candidates : result.logprobs) {
    Json& step = steps.emplace_back(Json::array());
    for (const TokenLogprob& candidate : candidates) {
      step.push_back({{"id", candidate.id}, {"token", candidate.token}, {"logprob", candidate.logprob}});
    }
  }
  return steps;
}

}  // namespace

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
    if (const std::optional<Box>& crop = media.crop) {
      list.back()["crop"] = {
          {"left", crop->left}, {"top", crop->top}, {"right", crop->right}, {"bottom", crop->bottom}};
    }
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

Json json_of(float value) {
  const std::string shortest = fmt::format("{}", value);
  double same = 0;
  std::from_chars(shortest.data(), shortest.data() + shortest.size(), same);
  return same;
}

Json embedding_of(const Result& result) {
  Json values = Json::array();
  for (const float value : result.embedding) values.push_back(json_of(value));
  return values;
}

Json timings_of(const Result& result) {
  const Timings& timings = result.timings;
  Json fields = {{"preprocess_ms", rounded(timings.preprocess_ms)},
                 {"encode_ms", rounded(timings.encode_ms)},
                 {"prefill_ms", rounded(timings.prefill_ms)},
                 {"first_token_ms", rounded(timings.first_token_ms)},
                 {"decode_tokens_per_s", rounded(timings.decode_tokens_per_s)},
                 {"decode_steps", timings.decode_steps},
                 {"drafted_tokens", timings.drafted_tokens},
                 {"accepted_tokens", timings.accepted_tokens}};
  if (result.speech.empty()) return fields;
  fields.update({{"first_speech_ms", rounded(timings.first_speech_ms)}, {"speech_ms", rounded(timings.speech_ms)}});
  return fields;
}

Json json_of(PredictionCounts counts) {
  return {{"accepted_prediction_tokens", counts.accepted}, {"rejected_prediction_tokens", counts.rejected}};
}

Json json_of(const Segment& segment) {
  return {{"start", segment.start},
          {"end", segment.end},
          {"text", segment.text},
          {"language", segment.language},
          {"flag", segment.flag}};
}

Json json_of(const Transcription& transcription) {
  Json segments = Json::array();
  for (const Segment& segment : transcription.segments) segments.push_back(json_of(segment));
  return {{"text", transcription.text},
          {"language", transcription.language},
          {"segments", std::move(segments)},
          {"notices", transcription.notices}};
}

Json json_of(const Result& result, bool with_logprobs) {
  Json object = {{"text", result.text},
                 {"finish_reason", name_of(result.finish_reason)},
                 {"prompt_token_ids", result.prompt_token_ids},
                 {"token_ids", result.token_ids},
                 {"notices", result.notices}};
  if (with_logprobs) object["logprobs"] = logprobs_of(result);
  if (!result.reasoning.empty()) object["reasoning"] = result.reasoning;
  if (!result.markdown.empty()) object["markdown"] = result.markdown;
  if (result.prediction) object.update(json_of(*result.prediction));
  if (!result.speech.empty()) {
    object["speech"] = {{"seconds", rounded(static_cast<double>(result.speech.size()) / kSpeechRate)},
                        {"codes", result.speech_codes}};
  }
  object["media"] = media_of(result);
  object["boxes"] = boxes_of(result);
  object["timings"] = timings_of(result);
  return object;
}

}  // namespace foveal::api
