#include "api/openai/transcriptions.h"

#include <zstd.h>

#include <algorithm>

#include "api/events.h"
#include "api/plain_call.h"
#include "api/result_json.h"
#include "api/sampling.h"
#include "api/unused_fields.h"
#include "base/ascii.h"
#include "base/error.h"
#include "base/sampling_options.h"
#include "media/recording/pieces.h"
#include "text/utf8.h"

namespace foveal::api::openai {
namespace {

constexpr std::size_t kLongestFormField = 1 << 16;

/// A form has only texts. This gives each the type that it would have in a JSON body.
Json fields_of_form(std::span<const FormPart> form) {
  Json fields = Json::object();
  for (const FormPart& part : form) {
    if (part.name == "file" || trim(part.content).empty()) continue;
    require_utf8(part.name, "the name of a field");
    if (part.content.size() > kLongestFormField)
      refuse("the field {} is past the limit of {} bytes; a recording goes in `file`", part.name, kLongestFormField);
    require_utf8(part.content, part.name);
    const std::string name = part.name.substr(0, part.name.find('['));
    const bool is_text = name == "model" || name == "prompt" || name == "stop";
    const Json parsed = Json::parse(part.content.size() < 64 ? lowercase(part.content) : "", nullptr, false);
    const bool is_typed = !is_text && (parsed.is_number() || parsed.is_boolean());
    Json value = is_typed ? parsed : Json(is_text ? part.content : trim(part.content));
    Json& field = fields[name];
    if (name == part.name && field.is_null()) {
      field = std::move(value);
      continue;
    }
    if (!field.is_null() && !field.is_array()) field = Json::array({field});
    field.push_back(std::move(value));
  }
  return fields;
}

Media file_of_form(std::span<const FormPart> form) {
  if (std::ranges::count(form, "file", &FormPart::name) != 1) {
    throw FieldError("the form must have one `file`, with the recording", "file");
  }
  const FormPart& part = *std::ranges::find(form, "file", &FormPart::name);
  Utf8Decoder decoder;
  const std::string name = decoder.push(part.file_name.substr(0, 256));
  return {name.empty() ? "file" : name, std::make_shared<const std::string>(part.content)};
}

void refuse_what_is_lacking(const Field& body) {
  const Field granularities = body["timestamp_granularities"];
  for (const Field& item : granularities.value.is_array() ? granularities.items() : std::vector{granularities}) {
    if (item && item.text() != "segment") granularities.refuse_as("must be segment, since the model times no words");
  }
  if (const Field chunking = body["chunking_strategy"]; chunking && chunking.value != "auto") {
    chunking.refuse_as("must be auto; piece_seconds sets the length of the pieces");
  }
  for (const char* name : {"include", "known_speaker_names", "known_speaker_references", "to_language"}) {
    if (body[name]) body[name].refuse_as("is not something that foveal has; leave it out");
  }
}

/// A text that repeats itself has a high one.
double compression_ratio_of(const std::string& text) {
  std::string packed(ZSTD_compressBound(text.size()), '\0');
  const std::size_t size = ZSTD_compress(packed.data(), packed.size(), text.data(), text.size(), ZSTD_CLEVEL_DEFAULT);
  return rounded(static_cast<double>(text.size()) / static_cast<double>(size));
}

Json verbose_segment(const Segment& segment, std::size_t number, float temperature) {
  std::vector<TokenId> tokens;
  double logprob = 0;
  for (const Result& result : segment.results) {
    tokens.insert(tokens.end(), result.token_ids.begin(), result.token_ids.end());
    for (const TokenScore& score : result.scores) logprob += score.token.logprob;
  }
  Json fields = api::json_of(segment);
  fields.update({{"id", number},
                 {"seek", std::llround(100 * segment.start)},
                 {"tokens", tokens},
                 {"temperature", api::json_of(temperature)},
                 {"avg_logprob", rounded(logprob / std::max<double>(1, std::ssize(tokens)))},
                 {"compression_ratio", compression_ratio_of(segment.text)},
                 {"no_speech_prob", segment.text.empty() ? 1.0 : 0.0}});
  return fields;
}

}  // namespace

TranscriptionCall::TranscriptionCall(std::span<const FormPart> form, const Request& defaults)
    : file(file_of_form(form)) {
  const Json fields = fields_of_form(form);
  const Field body{fields, ""};
  std::vector<std::string_view> known = {"model",
                                         "language",
                                         "prompt",
                                         "response_format",
                                         "stream",
                                         "piece_seconds",
                                         "timestamp_granularities",
                                         "chunking_strategy"};
  for (const SamplingOption& option : sampling_options()) known.emplace_back(option.name);
  UnusedFields unused(UnusedFields::Lacking::kRefused);
  unused.allow_only(body, known);
  refuse_what_is_lacking(body);
  unused.add_notice("the request", notices);

  model = model_in(body);
  stream = body["stream"].flag().value_or(false);
  const std::string asked = lowercase(body["response_format"].text_if_given());
  is_verbose = asked == "verbose_json";
  if (asked == "text") format = TranscriptFormat::kText;
  if (asked == "srt") format = TranscriptFormat::kSrt;
  if (asked == "vtt") format = TranscriptFormat::kVtt;
  if (!format && !is_verbose && !asked.empty() && asked != "json") {
    body["response_format"].refuse_as("must be json, text, srt, vtt or verbose_json");
  }
  // Clients make subtitles of the segments too.
  const TranscriptFormat cut_as = is_verbose ? TranscriptFormat::kSrt : format.value_or(TranscriptFormat::kText);
  if (stream && cut_as != TranscriptFormat::kText) body["stream"].refuse_as("needs a response_format of json or text");

  options.language = body["language"].text_if_given();
  options.prompt = body["prompt"].text_if_given();
  options.piece_seconds = body["piece_seconds"]
                              .number(Cutting::kShortestSeconds, Cutting::kLongestSeconds)
                              .value_or(usual_piece_seconds(cut_as));
  options.request = {.sampling = defaults.sampling, .scores = is_verbose};
  options.request.sampling.stop_loops = true;
  read_sampling(body, options.request.sampling);
}

Json TranscriptionCall::json_of(const Transcription& transcription) const {
  const double seconds = rounded(transcription.segments.back().end);
  Json body = {{"text", transcription.text}, {"usage", {{"type", "duration"}, {"seconds", seconds}}}};
  if (!transcription.notices.empty()) body["notices"] = transcription.notices;
  if (!is_verbose) return body;
  body.update({{"task", "transcribe"}, {"language", lowercase(transcription.language)}, {"duration", seconds}});
  Json& segments = body["segments"];
  for (const Segment& segment : transcription.segments) {
    segments.push_back(verbose_segment(segment, segments.size(), options.request.sampling.temperature.value_or(0)));
  }
  return body;
}

std::string transcript_delta_frame(const std::string& text) {
  return text.empty() ? "" : event_of({{"type", "transcript.text.delta"}, {"delta", text}});
}

std::string transcript_done_frames(const Transcription& transcription) {
  Json done = {{"type", "transcript.text.done"}, {"text", transcription.text}};
  if (!transcription.notices.empty()) done["notices"] = transcription.notices;
  return event_of(done) + "data: [DONE]\n\n";
}

}  // namespace foveal::api::openai
