#include "engine/speech/speech.h"

namespace foveal {

Speech::Speech(const SpeechParams& params, std::uint64_t seed, const Prompt& prompt, const Tokenizer& tokenizer)
    : params_(params),
      // Each has its own stream of random numbers, and neither has that of the text or of the next answer.
      first_code_(params.first_code, ~seed, {}),
      later_codes_(params.later_codes, seed ^ 0x5555555555555555, {}),
      utterance_{.prompt = prompt.tokens,
                 .positions = prompt.positions,
                 .voice = params.name,
                 .most_frames = params.most_frames,
                 .choose =
                     [this](int codebook, std::span<float> logits) {
                       return (codebook == 0 ? first_code_ : later_codes_).next(logits);
                     }},
      text_(tokenizer, utterance_.text) {
  for (const MediaSpan& span : prompt.spans) {
    for (const TokenRun run : span.runs) {
      for (int place = run.offset; place < run.end(); ++place) utterance_.media.push_back(place);
    }
  }
  std::ranges::sort(utterance_.media);
  utterance_.taps.resize(utterance_.media.size() * params.tap_width);
}

std::span<float> Speech::taps_of(int first, int end) {
  const auto value_at = [&](int place) {
    const std::ptrdiff_t row = std::ranges::lower_bound(utterance_.media, place) - utterance_.media.begin();
    return utterance_.taps.begin() + row * params_.tap_width;
  };
  return {value_at(first), value_at(end)};
}

void Speech::recall_taps(TapCache& cache, std::span<const ContentKey> blocks) {
  for (const ContentKey& block : blocks) {
    const std::span<float> wanted = taps_of(recalled_tokens_, recalled_tokens_ + kBlockUnit);
    const std::span<const float> found = cache.find(block);
    if (found.size() != wanted.size()) return;
    std::ranges::copy(found, wanted.begin());
    recalled_tokens_ += kBlockUnit;
  }
}

// The last block goes in first, so that the cache loses a prompt from its end, as the prefix cache does.
void Speech::keep_taps(TapCache& cache, std::span<const ContentKey> blocks) {
  if (!may_start_) return;
  for (int block = static_cast<int>(blocks.size()) - 1; block >= 0; --block) {
    const std::span<const float> taps = taps_of(block * kBlockUnit, (block + 1) * kBlockUnit);
    if (!taps.empty()) cache.add(blocks[block], taps);
  }
}

std::optional<int> Speech::first_untapped() const {
  const auto first = std::ranges::lower_bound(utterance_.media, recalled_tokens_);
  return first != utterance_.media.end() ? std::optional(*first) : std::nullopt;
}

void Speech::add_taps(Batch& batch, int first_row, const ScheduledTokens& work) {
  const std::vector<int>& media = utterance_.media;
  for (auto next = std::ranges::lower_bound(media, work.first); next != media.end() && *next < work.end();) {
    const int first = *next;
    int end = first;
    for (; next != media.end() && *next == end && end < work.end(); ++next) ++end;
    batch.taps.push_back({params_.tap_layer, first_row + first - work.first, taps_of(first, end)});
  }
}

bool Speech::advance(Backend& backend, Arena& arena, EventSender& events, const Stopwatch& since_submit) {
  const Stopwatch stopwatch;
  if (!job_) job_.emplace(params_.voice->speak(backend, arena, utterance_));
  arena.clear();
  job_->advance();
  params_.voice->files.check();

  Result& result = events.result();
  result.timings.speech_ms += stopwatch.milliseconds();
  if (result.speech.empty() && !utterance_.samples.empty())
    result.timings.first_speech_ms = since_submit.milliseconds();
  events.send_text({.speech = std::exchange(utterance_.samples, {})});
  if (!job_->done()) return false;

  result.speech_codes = std::move(utterance_.frames);
  if (utterance_.is_cut) {
    events.send_notice(fmt::format("the speech was cut off at the model's limit of {:.1f} s; ask for a shorter answer",
                                   static_cast<double>(result.speech.size()) / kSpeechRate));
  } else if (!utterance_.is_text_whole || utterance_.text.size() > result.speech_codes.size()) {
    events.send_notice("the voice fell silent before it had read all of the text; try another `seed`");
  } else if (result.speech.empty() && result.tool_calls.empty()) {
    events.send_notice("the answer has no text to say, so the speech is empty");
  }
  return true;
}

}  // namespace foveal
