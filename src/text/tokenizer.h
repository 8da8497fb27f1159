#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/model_files.h"
#include "foveal/request.h"

namespace foveal {

/// The special tokens that a model writes its answers in. They are text in an answer, and live in a prompt.
struct MarkupTokens {
  std::string_view opening;  ///< A tokenizer without this token has no markup.
  bool (*is_tag)(std::string_view token) = nullptr;
};

/// Byte-level BPE. Safe from several threads.
class Tokenizer {
 public:
  /// Reads tokenizer.json, or else vocab.json, merges.txt and tokenizer_config.json.
  explicit Tokenizer(const ModelFiles& files, const MarkupTokens& markup = {});
  ~Tokenizer();

  /// Added tokens in the text are live unless it went through `quote`. Adds no token of its own. It takes the byte 0xFF
  /// for a quote mark, so check a user's unquoted text with `require_utf8` first.
  std::vector<TokenId> encode(std::string_view text) const;

  /// What the tokenizer's post-processor puts before a whole text. Most have none.
  const std::vector<TokenId>& start_tokens() const;
  /// What it puts after one. Only embedders have any.
  const std::vector<TokenId>& closing_tokens() const;

  /// Marks a user's text so that `encode` finds no control token in it, even after a template has joined it to more.
  /// Refuses text that is not UTF-8.
  std::string quote(std::string_view text) const;

  /// Empty for an id that has no token: models have more logits than tokens.
  std::string_view bytes(TokenId id) const;
  bool is_control(TokenId id) const;
  bool is_markup(TokenId id) const;
  std::optional<TokenId> find_added(std::string_view token) const;
  /// Refuses the tokenizer if it lacks the token.
  TokenId added(std::string_view token) const;

  /// One more than the largest id.
  int size() const;

 private:
  struct Parts;
  std::unique_ptr<const Parts> parts_;
};

}  // namespace foveal
