#pragma once

#include <optional>
#include <vector>

#include "engine/output/answer.h"
#include "engine/scheduler.h"
#include "engine/state/encoder_cache.h"
#include "engine/state/prompt_keys.h"

namespace foveal {

/// A request inside the engine: its prompt, what the encoder has made of its media, and its answer so far.
class Generation : public Sequence {
 public:
  /// Without keys it uses neither cache.
  Generation(Prompt prompt, std::optional<PromptKeys> prompt_keys, Answer new_answer);

  /// Does a slice of the first span that is not yet encoded, and says whether that span is done.
  bool encode(Model& model, Backend& backend, EncoderCache& cache);

  /// Appends its next `tokens` tokens, and gives how many of them want logits.
  int add_to(Batch& batch, int tokens) const;
  /// Notes that a step has computed them, and takes those logits.
  void advance(int tokens, std::span<float> logits, std::size_t vocabulary);

  /// After preemption.
  void forget_media();

  Answer answer;

 private:
  std::shared_ptr<Encoding> start_encoding(Model& model, Backend& backend, EncoderCache& cache);
  Position position_of(int index) const;
  int first_wanted() const { return std::max(computed, std::min(unscored, length - 1)); }
  void add_token(std::span<float> logits);
  void report_progress();

  Prompt prompt_;
  std::optional<PromptKeys> keys_;
  std::vector<std::shared_ptr<Encoding>> encodings_;  ///< One for each span, held from its encoding to its prefill.
};

}  // namespace foveal
