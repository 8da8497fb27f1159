#pragma once

#include "base/model_files.h"
#include "foveal/options.h"
#include "prompt/processor/retrieval_format.h"
#include "text/tokenizer.h"

// An embedder's or a reranker's config.json looks like a chat model's. Only its files for sentence-transformers differ.

namespace foveal {

/// Settles `Task::kAuto`. Refuses an embedder whose modules foveal would not compute as sentence-transformers does.
Task read_task(const ModelFiles& files, Task asked);

RetrievalPrompts read_retrieval_prompts(const ModelFiles& files);

/// A reranker's score is the sigmoid of the first one's logit, less the second one's.
struct ScoreTokens {
  TokenId yes = 0;
  std::optional<TokenId> no;
};

ScoreTokens read_score_tokens(const ModelFiles& files, const Tokenizer& tokenizer);

}  // namespace foveal
