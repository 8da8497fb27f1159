#include "text/tokenizer.h"

#include <algorithm>
#include <array>
#include <map>

#include "base/error.h"
#include "base/units.h"
#include "platform/file.h"
#include "text/bpe/nfc.h"
#include "text/bpe/tokenizer_spec.h"
#include "text/quoted_text.h"
#include "text/utf8.h"

namespace foveal {
namespace {

/// Control tokens are always matched on the raw text, where the quote marks are.
std::vector<AddedToken> tokens_matched(const TokenizerSpec& spec, bool after_normalising) {
  std::vector<AddedToken> tokens;
  for (const AddedToken& token : spec.added) {
    if ((token.normalized && !token.control) != after_normalising) continue;
    tokens.push_back(token);
    if (after_normalising && spec.nfc) tokens.back().text = to_nfc(token.text);
  }
  return tokens;
}

TokenizerSpec with_markup(TokenizerSpec spec, const MarkupTokens& markup) {
  if (!markup.is_tag || std::ranges::count(spec.added, markup.opening, &AddedToken::text) == 0) return spec;
  for (AddedToken& token : spec.added) {
    if (!token.control || !markup.is_tag(token.text)) continue;
    token.control = false;
    token.markup = true;
  }
  return spec;
}

}  // namespace

struct Tokenizer::Parts {
  explicit Parts(const TokenizerSpec& spec)
      : raw_tokens(tokens_matched(spec, false)),
        nfc(spec.nfc),
        normalized_tokens(tokens_matched(spec, true)),
        splitters(spec.splitters),
        vocabulary(spec.vocabulary),
        start_tokens(spec.start_tokens),
        closing_tokens(spec.closing_tokens) {
    for (const AddedToken& token : spec.added) {
      added[token.id] = token;
      if (token.control) starts_control[static_cast<unsigned char>(token.text.front())] = true;
    }
  }

  void encode_piece(std::string_view piece, std::size_t stage, std::vector<TokenId>& ids) const {
    if (stage == splitters.size()) return vocabulary.encode_word(piece, ids);
    splitters[stage].split(piece, [&](std::string_view part) { encode_piece(part, stage + 1, ids); });
  }

  AddedTokenMatcher raw_tokens;
  bool nfc;
  AddedTokenMatcher normalized_tokens;
  std::vector<Splitter> splitters;
  Vocabulary vocabulary;
  std::vector<TokenId> start_tokens;
  std::vector<TokenId> closing_tokens;
  std::map<TokenId, AddedToken> added;
  std::array<bool, 256> starts_control{};
};

Tokenizer::Tokenizer(const ModelFiles& files, const MarkupTokens& markup)
    : parts_(std::make_unique<const Parts>(with_markup(read_tokenizer_spec(files), markup))) {}

Tokenizer::~Tokenizer() = default;

std::vector<TokenId> Tokenizer::encode(std::string_view text) const {
  if (std::ssize(text) > kMaxTextBytes) {
    refuse("the text is larger than the limit of {}; shorten it", format_bytes(kMaxTextBytes));
  }
  const Unmarked input(text);
  require_utf8(input.text(), "the text");
  std::vector<TokenId> ids;
  parts_->raw_tokens.split(input, ids, [&](std::string_view raw) {
    const std::string normalized = parts_->nfc ? to_nfc(raw) : std::string(raw);
    parts_->normalized_tokens.split(Unmarked(normalized), ids,
                                    [&](std::string_view piece) { parts_->encode_piece(piece, 0, ids); });
  });
  return ids;
}

const std::vector<TokenId>& Tokenizer::start_tokens() const { return parts_->start_tokens; }
const std::vector<TokenId>& Tokenizer::closing_tokens() const { return parts_->closing_tokens; }

std::string Tokenizer::quote(std::string_view text) const {
  require_utf8(text, "the text");
  std::string quoted;
  quoted.reserve(text.size());
  while (!text.empty()) {
    const std::size_t size = first_character(text).size;
    quoted += text.substr(0, size);
    if (parts_->starts_control[static_cast<unsigned char>(text.front())]) quoted += kQuoteMark;
    text.remove_prefix(size);
  }
  return quoted;
}

std::string_view Tokenizer::bytes(TokenId id) const {
  if (const auto added = parts_->added.find(id); added != parts_->added.end()) return added->second.text;
  return id >= 0 && id < parts_->vocabulary.size() ? parts_->vocabulary.bytes(id) : std::string_view();
}

bool Tokenizer::is_control(TokenId id) const {
  const auto added = parts_->added.find(id);
  return added != parts_->added.end() && added->second.control;
}

bool Tokenizer::is_markup(TokenId id) const {
  const auto added = parts_->added.find(id);
  return added != parts_->added.end() && added->second.markup;
}

std::optional<TokenId> Tokenizer::find_added(std::string_view token) const {
  for (const auto& [id, added] : parts_->added) {
    if (added.text == token) return id;
  }
  return std::nullopt;
}

TokenId Tokenizer::added(std::string_view token) const {
  if (const std::optional<TokenId> id = find_added(token)) return *id;
  refuse("the model's tokenizer lacks the token {}, which its prompts need; use a tokenizer that has it", token);
}

int Tokenizer::size() const {
  return std::max(parts_->vocabulary.size(), parts_->added.empty() ? 0 : parts_->added.rbegin()->first + 1);
}

}  // namespace foveal
