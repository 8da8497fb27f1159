#include "text/bpe/added_tokens.h"

#include <algorithm>
#include <span>

#include "text/quoted_text.h"
#include "text/utf8.h"

namespace foveal {
namespace {

std::size_t leading_space(std::string_view text) {
  std::size_t size = 0;
  while (size < text.size()) {
    const Utf8Character character = first_character(text.substr(size));
    if (!is_white_space(character.code)) break;
    size += character.size;
  }
  return size;
}

std::string_view without_trailing_space(std::string_view text) {
  for (std::size_t at = text.size(); at-- > 0;) {
    if (is_continuation_byte(text[at])) continue;
    if (!is_white_space(first_character(text.substr(at)).code)) break;
    text = text.substr(0, at);
  }
  return text;
}

}  // namespace

AddedTokenMatcher::AddedTokenMatcher(std::vector<AddedToken> tokens) : tokens_(std::move(tokens)) {
  std::ranges::sort(tokens_, {}, &AddedToken::text);
  for (const AddedToken& token : tokens_) first_bytes_[static_cast<unsigned char>(token.text.front())] = true;
}

const AddedToken* AddedTokenMatcher::longest_at_start(std::string_view text) const {
  if (!first_bytes_[static_cast<unsigned char>(text.front())]) return nullptr;
  const AddedToken* longest = nullptr;
  std::span<const AddedToken> candidates = tokens_;
  for (std::size_t i = 0; i < text.size() && !candidates.empty(); ++i) {
    const auto byte_of = [i](const AddedToken& token) { return static_cast<unsigned char>(token.text[i]); };
    candidates = std::ranges::equal_range(candidates, static_cast<unsigned char>(text[i]), {}, byte_of);
    for (; !candidates.empty() && candidates.front().text.size() == i + 1; candidates = candidates.subspan(1)) {
      longest = &candidates.front();
    }
  }
  return longest;
}

void AddedTokenMatcher::split(const Unmarked& input, std::vector<TokenId>& ids,
                              const std::function<void(std::string_view)>& take_text) const {
  const std::string_view text = input.text();
  std::size_t done = 0;
  for (std::size_t at = 0; at < text.size();) {
    const AddedToken* token = longest_at_start(text.substr(at));
    const std::size_t end = at + (token != nullptr ? token->text.size() : 1);
    if (token != nullptr && !(token->control && input.has_mark(at, end))) {
      const std::string_view before = text.substr(done, std::max(at, done) - done);
      take_text(token->strips_left ? without_trailing_space(before) : before);
      ids.push_back(token->id);
      done = std::max(done, end);
      if (token->strips_right) done += leading_space(text.substr(done));
    }
    at = end;
  }
  take_text(text.substr(done));
}

}  // namespace foveal
