#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "base/units.h"
#include "engine/drafts/drafts.h"
#include "engine/drafts/prediction.h"
#include "engine/model_runner.h"
#include "engine/output/output_processor.h"
#include "engine/sampling/token_chooser.h"
#include "engine/scheduler.h"
#include "engine/speech/speech.h"
#include "engine/state/encoder_cache.h"
#include "engine/state/prompt_keys.h"

namespace foveal {

/// A request inside the engine: its prompt, what the encoders have made of its media, and its answer so far. Only the
/// scheduler knows how much of it is in the KV cache, and says so with each piece of work.
class Generation {
 public:
  /// Without `keys` it uses neither cache, and without `constraint` its answer is free. `since_submit` has been running
  /// since before the prompt was built.
  Generation(std::shared_ptr<const Prompt> prompt, std::optional<PromptKeys> keys, GenerationParams params,
             std::unique_ptr<Constraint> constraint, const Tokenizer& tokenizer, Stopwatch since_submit);
  // The stages refer to `params_` and `events_`, so it must stay where it is.
  Generation(const Generation&) = delete;
  Generation& operator=(const Generation&) = delete;

  const std::shared_ptr<Channel>& channel() const { return events_.channel(); }
  bool has_ended() const { return events_.is_closed(); }
  /// The decoder has done its part, though the voice may not have.
  bool has_answered() const { return has_ended() || finish_reason_; }
  /// Then it takes its last hidden state in place of logits.
  bool is_pooled() const { return params_.pooler != nullptr; }
  PromptLayout layout() const;
  std::span<const ContentKey> block_keys() const;

  /// Does a slice of the span's encoding, and says whether the span is done.
  bool encode(const ScheduledEncoding& work, ModelRunner& runner, EncoderCache& cache);
  /// Lets go of its encodings, since a preempted request may wait long before it needs them again.
  void drop_encodings();

  Drafts& drafts() { return drafts_; }
  /// Its result will say how much of this the answer has.
  void compare_with(SharedTokens prediction);
  /// Has its drafters guess for the next step.
  void propose();

  /// The rows take the positions and the slots of the tokens that lie `lag` before their own.
  void add_to(Batch& batch, const ScheduledTokens& work, int lag = 0) const;
  void mark_computed(const ScheduledTokens& work, double step_ms);
  /// Takes the logits of a step that has computed `work`, and overwrites them. Gives the tokens that the sequence has
  /// grown by, without one that ends it. It touches nothing that requests share, so they may all do it at once.
  int take_logits(const ScheduledTokens& work, std::span<float> logits);

  /// Its answer will also be spoken.
  void speak_with(const SpeechParams& params, const Tokenizer& tokenizer);
  /// Null if it is not.
  Speech* speech() const { return speech_.get(); }
  /// Does a slice of the speech, and ends the request with the last.
  void speak(Backend& backend, Arena& arena);

  /// Ends the text. Speech goes on, unless the request is cancelled.
  void finish(FinishReason reason);
  void fail_with(std::exception_ptr failure) { events_.send_failure(std::move(failure)); }

 private:
  const std::vector<TokenId>& generated() const { return events_.result().token_ids; }
  Timings& timings() { return events_.result().timings; }
  int prompt_length() const { return static_cast<int>(prompt_.tokens.size()); }
  int length() const { return prompt_length() + static_cast<int>(generated().size()); }
  TokenId token_at(int index) const;
  Position position_at(int index) const;

  bool may_be_encoded_with(int first, int later, const EncoderCache& cache) const;
  void start_encodings(int first, ModelRunner& runner, EncoderCache& cache);
  void add_media_to(Batch& batch, int first_row, const ScheduledTokens& work) const;
  int generate_tokens(std::span<float> logits, std::size_t vocabulary);
  bool generate_token(std::span<float> logits);
  void record_token_time();
  void report_progress(int computed_tokens, int encoded_spans);

  std::shared_ptr<const Prompt> shared_prompt_;  ///< With the other answers to it.
  const Prompt& prompt_ = *shared_prompt_;
  std::optional<PromptKeys> keys_;
  GenerationParams params_;
  Stopwatch since_submit_;
  std::vector<std::shared_ptr<Encoding>> encodings_;  ///< One for each span, held from its encoding to its prefill.
  EventSender events_;
  TokenChooser chooser_;
  OutputProcessor output_;
  Drafts drafts_;
  std::optional<PredictionScore> prediction_;
  std::unique_ptr<Speech> speech_;
  std::optional<FinishReason> finish_reason_;  ///< Of the text.
};

/// One request's share of a step.
struct Turn {
  Generation* generation;
  const ScheduledTokens* work;
  std::span<float> logits;  ///< Or the hidden state of a request that is pooled.
  int grown = 0;
};

}  // namespace foveal
