#pragma once

#include <string>
#include <vector>

#include "text/schema/matcher.h"
#include "text/tokenizer.h"

namespace foveal::schema {

/// A vocabulary in the order of its bytes, so that a matcher reads what tokens start with only once.
class TokenIndex {
 public:
  /// Leaves out control tokens, and those from `logits` on.
  TokenIndex(const Tokenizer& tokenizer, int logits);

  int logits() const { return logits_; }

  /// For each logit, whether the matcher can go on with its token.
  std::vector<bool> allowed(Matcher& matcher, Matcher::State state) const;

 private:
  struct Entry {
    TokenId id;
    int shared;  ///< Bytes that it has in common with the entry before.
    int length;
    int rest;  ///< Where its other bytes are.
  };

  int logits_;
  std::vector<Entry> entries_;
  std::string rests_;
  int longest_ = 0;
};

}  // namespace foveal::schema
