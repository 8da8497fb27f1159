#include "engine/drafts/draft_sources.h"

#include "engine/drafts/grammar_drafter.h"
#include "engine/drafts/model_drafter.h"

namespace foveal {

DraftSources::DraftSources(const std::shared_ptr<const Prompt>& prompt, SharedTokens prediction,
                           const Tokenizer& tokenizer, bool has_draft_model)
    : prompt_(prompt, &prompt->tokens),
      prediction_(std::move(prediction)),
      tokenizer_(tokenizer),
      has_draft_model_(has_draft_model) {
  if (prompt->page_text.empty()) return;
  page_text_ = std::make_shared<const std::vector<TokenId>>(tokenizer.encode(tokenizer.quote(prompt->page_text)));
}

std::vector<std::unique_ptr<Drafter>> DraftSources::make_drafters(std::unique_ptr<Constraint> constraint) const {
  // A short match means much in a text that the answer is expected to follow, and little in any other.
  constexpr float kEvenLengthIfExpected = 0.5F;
  constexpr float kEvenLength = 3;
  std::vector<std::unique_ptr<Drafter>> drafters;
  for (const SharedTokens& expected : {prediction_, page_text_}) {
    if (expected) drafters.push_back(std::make_unique<LookupDrafter>(expected, kEvenLengthIfExpected));
  }
  if (constraint) drafters.push_back(std::make_unique<GrammarDrafter>(std::move(constraint), tokenizer_));
  drafters.push_back(std::make_unique<LookupDrafter>(nullptr, kEvenLength));
  drafters.push_back(std::make_unique<LookupDrafter>(prompt_, kEvenLength));
  if (has_draft_model_) drafters.push_back(std::make_unique<ModelDrafter>());
  return drafters;
}

}  // namespace foveal
