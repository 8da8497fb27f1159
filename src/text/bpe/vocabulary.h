#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "foveal/request.h"

namespace foveal {

/// Ids are below this. The largest released vocabularies have about 260,000 tokens.
inline constexpr TokenId kMaxTokens = 1 << 22;

/// Tokens and merges as the files spell them, with a printable character for each byte.
struct SpelledVocabulary {
  std::string source;  ///< For messages.
  std::vector<std::pair<std::string_view, TokenId>> tokens;
  std::vector<std::pair<std::string_view, std::string_view>> merges;  ///< Best first.
  bool takes_whole_words = false;  ///< A word that is a token stays whole, whatever the merges would make of it.
  std::vector<std::shared_ptr<const void>> kept;  ///< Owns what the views point into.
};

/// The tokens that merges build from single bytes.
class Vocabulary {
 public:
  static constexpr TokenId kNone = -1;

  struct Merge {
    TokenId left = kNone;
    TokenId right = kNone;
    TokenId merged = kNone;
    std::int32_t rank = 0;
  };

  explicit Vocabulary(const SpelledVocabulary& spelled);

  /// Appends the word's tokens, in O(n log n). As in the reference, a byte that has no token is left out.
  void encode_word(std::string_view word, std::vector<TokenId>& ids) const;

  /// `id` must be below `size()`.
  std::string_view bytes(TokenId id) const { return bytes_[id]; }
  TokenId size() const { return static_cast<TokenId>(bytes_.size()); }

 private:
  /// The slot that holds the pair's merge, or else a free one.
  std::size_t merge_slot(TokenId left, TokenId right) const;

  std::vector<std::string> bytes_;
  std::vector<TokenId> byte_tokens_;
  std::unordered_map<std::string, TokenId> whole_words_;
  std::vector<Merge> merges_;  ///< An open hash table: a node for each merge would double the time to load.
};

}  // namespace foveal
