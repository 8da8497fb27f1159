#pragma once

#include <span>
#include <vector>

#include "foveal/result.h"
#include "runtime/model_plan.h"

namespace foveal {

/// Makes an embedding or a score of the hidden state at a prompt's last token.
class Pooler {
 public:
  Pooler(const ModelPlan& plan, const Tokenizer& tokenizer);

  /// Refuses a request that is not of the model's task.
  void check(const Request& request) const;

  /// `dimensions` is an `Embed`'s.
  void pool(std::span<const float> hidden, int dimensions, Result& result) const;

 private:
  Task task_;
  int width_;
  bool gives_logits_;
  std::vector<float> yes_less_no_;  ///< The difference of two rows of the output head, so that the rest need not run.
};

}  // namespace foveal
