#include "cli/answer.h"

#include <fmt/format.h>

#include "base/error.h"

namespace foveal {
namespace {

double seconds_of(std::size_t samples) { return static_cast<double>(samples) / kSpeechRate; }

}  // namespace

std::function<void(double)> decoding_bar(Console& console) {
  return [&console](double fraction) { console.progress("Decoding", fraction); };
}

Result follow(Stream& stream, const Speller& speller, Console& console, bool print_text,
              const std::function<bool(const std::string&)>& is_news) {
  std::size_t samples = 0;
  bool has_text_paused = false;
  while (std::optional<Event> event = stream.next()) {
    if (const auto* notice = std::get_if<Notice>(&*event)) {
      if (!is_news || is_news(notice->text)) console.notice(speller.spell(notice->text));
    } else if (const auto* progress = std::get_if<Progress>(&*event)) {
      console.progress("Reading the prompt", progress->fraction);
    } else if (const auto* text = std::get_if<Text>(&*event)) {
      samples += text->speech.size();
      // The text ends long before the speech. Two pieces of speech in a row show that it has.
      if (std::exchange(has_text_paused, !text->speech.empty()) && has_text_paused) {
        if (console.draws_on_answer()) console.end_line();
        console.progress("Speaking", {}, fmt::format("{:.0f} s so far", seconds_of(samples)));
        continue;
      }
      console.end_progress();
      if (print_text) console.print(text->text);
    } else {
      console.end_progress();
      console.end_line();
      Result result = std::get<Result>(*std::move(event));
      result.notices = speller.spell_each(std::move(result.notices));
      return result;
    }
  }
  abort_at(std::source_location::current());  // A stream ends with its result.
}

void show_timings(const Result& result, Console& console) {
  const Timings& timings = result.timings;
  for (const MediaInfo& media : result.media) {
    if (media.kind == "audio") {
      console.detail(fmt::format("{:.1f} s of sound were heard, in {} tokens", media.seconds, media.tokens));
      continue;
    }
    console.detail(fmt::format("A {}x{} {} was shown at {}x{}, in {} tokens", media.source_width, media.source_height,
                               media.kind, media.width, media.height, media.tokens));
  }
  console.detail(fmt::format("Preprocess {:.0f} ms, encode {:.0f} ms, prefill {:.0f} ms", timings.preprocess_ms,
                             timings.encode_ms, timings.prefill_ms));
  if (timings.drafted_tokens > 0) {
    console.detail(fmt::format("Decoding took {} steps, and kept {} of {} guesses", timings.decode_steps,
                               timings.accepted_tokens, timings.drafted_tokens));
  }

  std::string line = fmt::format("{} prompt tokens", result.prompt_token_ids.size());
  if (result.cached_tokens > 0) line += fmt::format(" ({} cached)", result.cached_tokens);
  if (!result.token_ids.empty()) line += fmt::format(", first token in {:.2f} s", timings.first_token_ms / 1000);
  line += fmt::format(", {} generated", result.token_ids.size());
  if (result.token_ids.size() > 1) line += fmt::format(" at {:.1f} tokens/s", timings.decode_tokens_per_s);
  if (!result.speech.empty()) {
    line += fmt::format(", {:.1f} s of speech made in {:.1f} s", seconds_of(result.speech.size()),
                        timings.speech_ms / 1000);
  }
  if (result.finish_reason == FinishReason::kLength) line += ", stopped at the token limit";
  if (result.finish_reason == FinishReason::kCancelled) line += ", cancelled";
  console.status(line);
}

}  // namespace foveal
