#include "text/schema/token_index.h"

#include <algorithm>

namespace foveal::schema {

TokenIndex::TokenIndex(const Tokenizer& tokenizer, int logits) : logits_(logits) {
  std::vector<std::pair<std::string_view, TokenId>> tokens;
  for (TokenId id = 0; id < logits; ++id) {
    if (!tokenizer.is_control(id) && !tokenizer.bytes(id).empty()) tokens.emplace_back(tokenizer.bytes(id), id);
  }
  std::ranges::sort(tokens);
  std::string_view previous;
  for (const auto& [bytes, id] : tokens) {
    const auto shared = static_cast<int>(std::ranges::mismatch(bytes, previous).in1 - bytes.begin());
    entries_.push_back({id, shared, static_cast<int>(bytes.size()), static_cast<int>(rests_.size())});
    rests_ += bytes.substr(shared);
    longest_ = std::max(longest_, entries_.back().length);
    previous = bytes;
  }
}

std::vector<bool> TokenIndex::allowed(Matcher& matcher, Matcher::State state) const {
  std::vector<bool> mask(logits_);
  std::vector<Matcher::State> after(longest_ + 1, matcher.preview(state));
  std::string token(longest_, '\0');
  int reached = 0;  // The bytes of the entry before that fitted.
  for (const Entry& entry : entries_) {
    if (entry.shared > reached) continue;
    const char* byte = &rests_[entry.rest];
    for (reached = entry.shared; reached < entry.length; ++reached) {
      token[reached] = *byte;
      after[reached + 1] = matcher.next(after[reached], *byte++);
      if (after[reached + 1] == Matcher::kStuck) break;
    }
    if (reached < entry.length) continue;
    mask[entry.id] = after[reached] != Matcher::kUnsure ||
                     matcher.next(state, std::string_view(token).substr(0, reached)) != Matcher::kStuck;
  }
  return mask;
}

}  // namespace foveal::schema
