#include "text/bpe/vocabulary.h"

#include <algorithm>
#include <array>
#include <bit>
#include <functional>
#include <queue>
#include <span>

#include "base/error.h"
#include "base/json.h"
#include "text/utf8.h"

namespace foveal {
namespace {

/// Printable Latin-1 bytes spell themselves. The other 68 take the characters from U+0100 on, in order.
constexpr auto kByteOfCharacter = [] {
  std::array<int, 256 + 68> bytes{};
  int next = 256;
  for (int byte = 0; byte < 256; ++byte) {
    const bool printable = (byte > ' ' && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD);
    bytes[byte] = printable ? byte : -1;
    if (!printable) bytes[next++] = byte;
  }
  return bytes;
}();

/// Empty for a token that is not spelled in bytes, which no merge can build.
std::string spelled_bytes(std::string_view spelling) {
  std::string bytes;
  while (!spelling.empty()) {
    const Utf8Character character = first_character(spelling);
    if (character.code >= kByteOfCharacter.size() || kByteOfCharacter[character.code] < 0) return {};
    bytes += static_cast<char>(kByteOfCharacter[character.code]);
    spelling.remove_prefix(character.size);
  }
  return bytes;
}

/// Finds a token by its spelling. Open addressing, as a node for each token would double the time to load.
class SpellingIndex {
 public:
  explicit SpellingIndex(const SpelledVocabulary& spelled)
      : tokens_(spelled.tokens), slots_(std::bit_ceil(tokens_.size() * 2 + 1), kAbsent) {
    for (int i = 0; i < std::ssize(tokens_); ++i) slots_[slot_of(tokens_[i].first)] = i;
  }

  static constexpr int kAbsent = -1;

  /// Gives the token's place in the list. A right `guess` saves three cache misses.
  int find(std::string_view spelling, int guess) const {
    const bool is_right = guess != kAbsent && guess < std::ssize(tokens_) && tokens_[guess].first == spelling;
    return is_right ? guess : slots_[slot_of(spelling)];
  }

 private:
  std::size_t slot_of(std::string_view spelling) const {
    for (std::size_t slot = std::hash<std::string_view>()(spelling);; ++slot) {
      slot &= slots_.size() - 1;
      if (slots_[slot] == kAbsent || tokens_[slots_[slot]].first == spelling) return slot;
    }
  }

  std::span<const std::pair<std::string_view, TokenId>> tokens_;
  std::vector<int> slots_;
};

std::vector<Vocabulary::Merge> numbered_merges(const SpelledVocabulary& spelled) {
  const SpellingIndex index(spelled);
  std::vector<Vocabulary::Merge> merges;
  merges.reserve(spelled.merges.size());
  const auto place_of = [&](std::string_view spelling, int guess = SpellingIndex::kAbsent) {
    const int place = index.find(spelling, guess);
    if (place != SpellingIndex::kAbsent) return place;
    refuse("{}: merge {} needs the token {}, which the vocabulary lacks; download the model again", spelled.source,
           merges.size() + 1, Json(spelling.substr(0, 100)).dump(-1, ' ', false, Json::error_handler_t::replace));
  };
  const auto id_of = [&](std::string_view spelling) { return spelled.tokens[place_of(spelling)].second; };
  std::string joined;
  int place = 0;
  for (const auto& [left, right] : spelled.merges) {
    place = place_of(joined.assign(left).append(right), place + 1);  // Tokens are listed as their merges are.
    merges.push_back(
        {id_of(left), id_of(right), spelled.tokens[place].second, static_cast<std::int32_t>(merges.size())});
  }
  return merges;
}

}  // namespace

Vocabulary::Vocabulary(const SpelledVocabulary& spelled)
    : byte_tokens_(256, kNone), merges_(std::bit_ceil(spelled.merges.size() * 3 / 2 + 1)) {
  bytes_.reserve(spelled.tokens.size());
  for (const auto& [spelling, id] : spelled.tokens) {
    if (id >= size()) bytes_.resize(id + 1);
    bytes_[id] = spelled_bytes(spelling);
    if (bytes_[id].size() == 1) byte_tokens_[static_cast<unsigned char>(bytes_[id][0])] = id;
    if (spelled.takes_whole_words && !bytes_[id].empty()) whole_words_[bytes_[id]] = id;
    if (bytes_[id].empty()) bytes_[id] = spelling;
  }
  for (const Merge& merge : numbered_merges(spelled)) merges_[merge_slot(merge.left, merge.right)] = merge;
}

std::size_t Vocabulary::merge_slot(TokenId left, TokenId right) const {
  constexpr std::uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
  const std::uint64_t pair = static_cast<std::uint64_t>(left) * kMaxTokens + right;
  for (std::size_t slot = pair * kGoldenRatio >> 36;; ++slot) {
    slot &= merges_.size() - 1;
    const Merge& merge = merges_[slot];
    if (merge.merged == kNone || (merge.left == left && merge.right == right)) return slot;
  }
}

void Vocabulary::encode_word(std::string_view word, std::vector<TokenId>& ids) const {
  if (!whole_words_.empty()) {
    if (const auto whole = whole_words_.find(std::string(word)); whole != whole_words_.end())
      return ids.push_back(whole->second);
  }

  struct Symbol {
    TokenId id;  // kNone once it is part of the symbol before it.
    int previous;
    int next;
  };
  std::vector<Symbol> symbols;
  symbols.reserve(word.size());
  int count = 0;
  for (const unsigned char byte : word) {
    if (byte_tokens_[byte] == kNone) continue;
    symbols.push_back({byte_tokens_[byte], count - 1, count + 1});
    ++count;
  }

  const auto merge_at = [&](int at) -> const Merge* {
    if (at < 0 || symbols[at].id == kNone || symbols[at].next == count) return nullptr;
    const Merge& merge = merges_[merge_slot(symbols[at].id, symbols[symbols[at].next].id)];
    return merge.merged == kNone ? nullptr : &merge;
  };
  // Rank, then position, so that the leftmost of the best merges comes first.
  std::priority_queue<std::uint64_t, std::vector<std::uint64_t>, std::greater<>> candidates;
  const auto offer = [&](int at) {
    if (const Merge* merge = merge_at(at)) candidates.push(static_cast<std::uint64_t>(merge->rank) << 32 | at);
  };
  for (int at = 0; at < count; ++at) offer(at);

  while (!candidates.empty()) {
    const auto rank = static_cast<std::int32_t>(candidates.top() >> 32);
    const auto at = static_cast<int>(candidates.top() & 0xFFFFFFFF);
    candidates.pop();
    const Merge* merge = merge_at(at);
    if (merge == nullptr || merge->rank != rank) continue;  // A neighbour has changed since the offer.
    Symbol& left = symbols[at];
    Symbol& right = symbols[left.next];
    left.id = merge->merged;
    left.next = right.next;
    right.id = kNone;
    if (left.next < count) symbols[left.next].previous = at;
    offer(left.previous);
    offer(at);
  }
  for (int at = 0; at < count; at = symbols[at].next) ids.push_back(symbols[at].id);
}

}  // namespace foveal
