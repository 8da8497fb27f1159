#include "transcribe/piece_reader.h"

#include <algorithm>
#include <map>

#include "base/ascii.h"
#include "base/error.h"
#include "base/messages.h"
#include "base/sampling_options.h"
#include "families/registry.h"
#include "text/transcript_writer.h"
#include "transcribe/languages.h"
#include "transcribe/loops.h"

namespace foveal {
namespace {

/// Fast speech in a script that the vocabulary spells byte by byte needs about half of this.
constexpr int kMostTokensPerSecond = 30;
constexpr int kHeaderTokens = 32;
constexpr std::int64_t kShortestSplit = 4 * Media::kSampleRate;

std::string joined_text_of(const std::vector<Segment>& segments) {
  TranscriptWriter writer;
  std::string text;
  for (const Segment& segment : segments) text += writer.add(segment);
  return text;
}

}  // namespace

Cutting cutting_of(const TranscribeOptions& options) {
  return {options.piece_seconds, options.request.clips.start, options.request.clips.end};
}

Transcription transcription_of(std::vector<Segment> segments) {
  Transcription whole{.text = joined_text_of(segments)};
  std::map<std::string, double> seconds;
  for (const Segment& segment : segments) {
    if (!segment.language.empty()) seconds[segment.language] += segment.end - segment.start;
    if (!segment.flag.empty()) {
      whole.notices.push_back(
          fmt::format("from {} to {}, {}", clock_time(segment.start), clock_time(segment.end), segment.flag));
    }
    for (const Result& result : segment.results) {
      for (const std::string& notice : result.notices) {
        if (std::ranges::count(whole.notices, notice) == 0) whole.notices.push_back(notice);
      }
    }
  }
  const auto most = std::ranges::max_element(seconds, {}, [](const auto& entry) { return entry.second; });
  if (most != seconds.end()) whole.language = most->first;
  whole.segments = std::move(segments);
  return whole;
}

PieceReader::PieceReader(Engine& engine, const TranscribeOptions& options, const std::atomic<bool>& stopping)
    : engine_(engine),
      stopping_(stopping),
      format_(find_transcription_format(engine.family())),
      language_(language_named(options.language)),
      request_(options.request) {
  if (format_ == nullptr) refuse("this model cannot hear, so it cannot transcribe; use {}", kModelForSpeech);
  if (!request_.messages.empty() || request_.sampling.skip_special_tokens || binds_answer(request_)) {
    refuse(
        "a transcript is asked for in the model's own way, so leave out messages, `skip_special_tokens` and schemas");
  }
  if (!request_.clips.audio) refuse("`audio=false` leaves nothing to transcribe");
  request_.clips = {};
  if (!options.prompt.empty()) request_.messages.push_back({.role = "system", .content = {options.prompt}});
  Message& question = request_.messages.emplace_back(Message{.role = "user"});
  if (!format_->instruction.empty()) {
    question.content.emplace_back(language_.empty()
                                      ? std::string(format_->instruction)
                                      : fmt::format(fmt::runtime(format_->instruction_with_language), language_));
  }
  if (!language_.empty() && !format_->header_end.empty()) {
    request_.answer_start = fmt::format("{}{}{}", format_->header_start, language_, format_->header_end);
  }
  request_.split_reasoning = true;
  if (!request_.sampling.temperature && !has_filter(request_.sampling)) request_.sampling.temperature = 0;

  // A model that lacks its encoder is refused here, and not once for each piece.
  const auto silence = std::make_shared<const std::vector<float>>(Media::kSampleRate / 10);
  engine.tokenize(request_about({.name = "sound", .samples = silence}));
}

Request PieceReader::request_about(const Media& sound) const {
  Request request = request_;
  std::vector<Part>& content = request.messages.back().content;
  content.emplace(content.begin(), sound);
  return request;
}

Result PieceReader::ask(const Media& sound, std::uint64_t seed) const {
  Request request = request_about(sound);
  request.sampling.seed = seed;
  const auto most = static_cast<int>(kHeaderTokens + sound.samples->size() * kMostTokensPerSecond / Media::kSampleRate);
  request.sampling.max_tokens = request.sampling.max_tokens.value_or(most);
  try {
    Stream stream = engine_.submit(request);
    return await_result(stream, stopping_);
  } catch (const ContextError&) {
    throw ContextError(fmt::format(
        "{} does not fit a context of {} tokens; lower `piece_seconds`, shorten the `prompt` or raise `context`",
        sound.name, engine_.context()));
  }
}

void PieceReader::take(Result result, Segment& segment) const {
  std::string_view text = trim(result.text);
  std::string_view language = language_;
  const bool has_header =
      request_.answer_start.empty() && !format_->header_end.empty() && text.starts_with(format_->header_start);
  if (const std::size_t end = text.find(format_->header_end); has_header && end != std::string_view::npos) {
    language = trim(text.substr(0, end).substr(format_->header_start.size()));
    if (lowercase(language) == lowercase(format_->no_language)) language = {};
    text.remove_prefix(end + format_->header_end.size());
  }
  std::string words(text);
  if (result.finish_reason != FinishReason::kStop) {
    const bool is_limited = result.finish_reason == FinishReason::kLength && request_.sampling.max_tokens;
    if (!is_limited) words = without_last_loop(std::move(words));
    segment.flag = is_limited ? "the text was cut off by the limit of tokens"
                              : "the model did not come to an end, so words may be wrong or missing";
  }
  segment.text = joined_text_of({{.text = segment.text}, {.text = std::string(trim(words))}});
  if (segment.language.empty()) segment.language = language;
  segment.results.push_back(std::move(result));
}

Segment PieceReader::read(const PieceCutter::Piece& piece) const {
  const auto& [span, sound] = piece;
  const std::uint64_t seed = request_.sampling.seed.value_or(0) + span.first;
  Segment segment{span.start, span.end};
  Result result = ask(sound, seed);
  const bool is_lost = result.finish_reason == FinishReason::kRepetition ||
                       (result.finish_reason == FinishReason::kLength && !request_.sampling.max_tokens);
  if (!is_lost || span.count < kShortestSplit) {
    take(std::move(result), segment);
    return segment;
  }
  // Greedy decoding would fall into the same loop again. In halves, it also loses at most the rest of one half.
  const std::span<const float> all = *sound.samples;
  const std::int64_t cut = quietest_place(all, span.count / 3, 2 * span.count / 3);
  for (const std::span<const float> half : {all.first(cut), all.subspan(cut)}) {
    const auto samples = std::make_shared<const std::vector<float>>(half.begin(), half.end());
    take(ask({.name = sound.name, .samples = samples}, seed), segment);
  }
  return segment;
}

}  // namespace foveal
