#pragma once

#include "base/json.h"
#include "base/model_files.h"
#include "text/bpe/vocabulary.h"

namespace foveal {

/// Fills `vocabulary` from a tokenizer.json, and gives the rest of that file.
Json read_tokenizer_json(const ModelFiles& files, SpelledVocabulary& vocabulary);

/// Reads vocab.json and merges.txt.
SpelledVocabulary read_vocab_and_merges(const ModelFiles& files);

/// Refuses anything but a whole number below `kMaxTokens`.
TokenId checked_token_id(const Json& id, std::string_view source);

}  // namespace foveal
