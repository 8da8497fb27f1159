#pragma once

#include <optional>
#include <vector>

#include "engine/answer.h"
#include "engine/scheduler.h"
#include "models/model.h"
#include "nn/buffer.h"

namespace foveal {

/// A request inside the engine: its prompt, what the encoder has made of its media, and its answer so far.
class Generation : public Sequence {
 public:
  Generation(Prompt prompt, Answer new_answer);

  /// Does a slice of the first span that is not yet encoded.
  void encode(Model& model, Backend& backend);

  /// Appends its next `tokens` tokens.
  void add_to(Batch& batch, int tokens) const;
  /// Notes that a step has computed them.
  void advance(int tokens);

  /// After preemption.
  void forget_media();

  Answer answer;

 private:
  void report_progress();

  Prompt prompt_;
  std::vector<Buffer> media_rows_;  ///< One for each span, held from its encoding to its prefill.
  std::optional<Job> encoder_;
};

}  // namespace foveal
