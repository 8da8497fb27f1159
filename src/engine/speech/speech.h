#pragma once

#include <optional>

#include "base/units.h"
#include "engine/output/event_sender.h"
#include "engine/sampling/sampler.h"
#include "engine/scheduler.h"
#include "engine/speech/spoken_text.h"
#include "engine/speech/tap_cache.h"
#include "nn/batch.h"
#include "nn/voice/voice.h"
#include "prompt/prompt.h"

namespace foveal {

/// How one answer is spoken.
struct SpeechParams {
  const Voice* voice = nullptr;
  int name = 0;
  int tap_layer = 0;
  int tap_width = 0;
  SamplingParams first_code;
  SamplingParams later_codes;
  int most_frames = 0;
};

/// The spoken side of one request. It gathers what the voice needs from the decoder, and sends on what the voice makes.
class Speech {
 public:
  /// The prompt and the tokenizer must outlive it.
  Speech(const SpeechParams& params, std::uint64_t seed, const Prompt& prompt, const Tokenizer& tokenizer);
  // The job and the text refer to `utterance_`, so it must stay where it is.
  Speech(const Speech&) = delete;
  Speech& operator=(const Speech&) = delete;

  /// Takes what the cache has of the prompt's media. `blocks` are the keys of the sequence's full blocks.
  void recall_taps(TapCache& cache, std::span<const ContentKey> blocks);
  void keep_taps(TapCache& cache, std::span<const ContentKey> blocks);
  /// The first token that the decoder has to compute itself, whatever the prefix cache holds.
  std::optional<int> first_untapped() const;
  /// `first_row` is where the batch has the work.
  void add_taps(Batch& batch, int first_row, const ScheduledTokens& work);

  SpokenText& text() { return text_; }
  /// Once the decoder has read all of the prompt.
  void allow_start() { may_start_ = true; }
  void end_text() { utterance_.is_text_whole = true; }
  bool has_work() const { return may_start_ && !(job_ && job_->done()); }
  bool has_started() const { return job_.has_value(); }

  /// Does one slice of the work, and says whether all has been said.
  bool advance(Backend& backend, Arena& arena, EventSender& events, const Stopwatch& since_submit);

 private:
  /// The taps of the media among these tokens.
  std::span<float> taps_of(int first, int end);

  SpeechParams params_;
  Sampler first_code_;
  Sampler later_codes_;
  Utterance utterance_;
  SpokenText text_;
  int recalled_tokens_ = 0;
  bool may_start_ = false;
  std::optional<Job> job_;
};

}  // namespace foveal
