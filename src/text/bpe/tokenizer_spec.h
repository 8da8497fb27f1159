#pragma once

#include <vector>

#include "base/model_files.h"
#include "text/bpe/added_tokens.h"
#include "text/bpe/splitter.h"
#include "text/bpe/vocabulary.h"

namespace foveal {

/// What a model's files say that its tokenizer does.
struct TokenizerSpec {
  std::vector<AddedToken> added;  ///< No text is empty or there twice.
  bool nfc = false;
  std::vector<Splitter> splitters;  ///< Each cuts the pieces of the one before.
  SpelledVocabulary vocabulary;
  std::vector<TokenId> start_tokens;
  std::vector<TokenId> closing_tokens;
};

/// Refuses whatever would change the ids and has no place in the spec.
TokenizerSpec read_tokenizer_spec(const ModelFiles& files);

}  // namespace foveal
