#pragma once

#include "engine/output/answer.h"

namespace foveal {

/// What a model brings to every answer.
struct AnswerBasis {
  const GenerationDefaults& defaults;
  const Tokenizer& tokenizer;
  int logits;
  int context;
};

/// Fills in what a request leaves open, and refuses values that are out of range.
Answer::Terms terms_of(const Request& request, const AnswerBasis& basis);

}  // namespace foveal
