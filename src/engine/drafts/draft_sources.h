#pragma once

#include <memory>

#include "engine/drafts/lookup_drafter.h"
#include "engine/sampling/constraint.h"
#include "prompt/prompt.h"

namespace foveal {

/// All that one request's answers can take guesses from. They share its texts.
class DraftSources {
 public:
  /// `prediction` may be null.
  DraftSources(const std::shared_ptr<const Prompt>& prompt, SharedTokens prediction, const Tokenizer& tokenizer,
               bool has_draft_model);

  /// For one answer. `constraint` is null if that is free.
  std::vector<std::unique_ptr<Drafter>> make_drafters(std::unique_ptr<Constraint> constraint) const;

 private:
  SharedTokens prompt_;
  SharedTokens prediction_;
  SharedTokens page_text_;
  const Tokenizer& tokenizer_;
  bool has_draft_model_;
};

}  // namespace foveal
