#include "engine/drafts/lookup_drafter.h"

#include <algorithm>
#include <bit>

namespace foveal {
namespace {

/// The number of tokens before `place` that are the same as the answer's last.
int match_length(std::span<const TokenId> text, int place, std::span<const TokenId> answer, int most) {
  most = std::min({most, place, static_cast<int>(answer.size())});
  int length = 0;
  while (length < most && text[place - 1 - length] == answer[answer.size() - 1 - length]) ++length;
  return length;
}

}  // namespace

// Of equal matches, the first to be found wins. In the answer that is the latest. In another text it is the next after
// the cursor, which finds a text again after the answer has departed from it.
void LookupDrafter::find_matches(std::span<const TokenId> answer) {
  constexpr int kMostCompared = 1024;
  constexpr std::size_t kMostPlaces = 8;
  constexpr int kGoodLength = 3;
  const std::span<const TokenId> all = text(answer);
  length_ = 0;
  places_.clear();
  int compared = 0;
  const auto look = [&](int place, int end, int step) {
    for (const TokenId last = answer.back(); place != end; place += step) {
      if (all[place - 1] != last) continue;
      if (length_ == kLongestMatch || ++compared > kMostCompared) return;
      const int length = match_length(all, place, answer, kLongestMatch);
      if (length > length_) places_.clear();
      length_ = std::max(length_, length);
      if (length == length_ && places_.size() < kMostPlaces) places_.push_back(place);
    }
  };
  const int size = static_cast<int>(all.size());
  if (size < 2) return;
  if (text_) {
    look(cursor_ + 1, size, 1);
    look(1, cursor_ + 1, 1);
  } else {
    look(size - 1, 0, -1);
  }
  if (length_ >= kGoodLength) cursor_ = places_.front();
}

// A guess is disputed if a rival that has agreed so far goes on otherwise.
LookupDrafter::Evidence LookupDrafter::evidence_at(std::span<const TokenId> text, int ahead) const {
  const std::span<const TokenId> own = text.subspan(places_.front());
  const auto parts_here = [&](int place) {
    if (std::max(place, places_.front()) + ahead >= std::ssize(text)) return false;
    return std::ranges::mismatch(own.first(ahead + 1), text.subspan(place)).in1 == own.begin() + ahead;
  };
  return {std::min(length_ + ahead, kLongestMatch), std::ranges::any_of(places_, parts_here)};
}

// Lengths up to 4 have a kind each, and longer ones share a kind for each doubling.
Acceptance& LookupDrafter::acceptance_of(Evidence evidence) {
  const int kind = evidence.length <= 4 ? evidence.length - 1 : std::bit_width(unsigned(evidence.length)) + 1;
  return acceptance_[kind][evidence.is_disputed ? 1 : 0];
}

void LookupDrafter::follow(std::span<const TokenId> answer, Verdict /*verdict*/) {
  if (!places_.empty()) {
    const std::span<const TokenId> before = text(answer.first(answer.size() - 1));
    acceptance_of(evidence_at(before, 0)).record(before[places_.front()] == answer.back());
  }
  find_matches(answer);
}

std::vector<Guess> LookupDrafter::propose(std::span<const TokenId> answer, int most) {
  constexpr float kCostOfDispute = 3;
  if (places_.empty()) return {};
  const std::span<const TokenId> all = text(answer);
  const std::span<const TokenId> rest = all.subspan(places_.front());
  // An answer that has come round to its own end goes on to repeat the same tokens again.
  if (text_) most = std::min(most, static_cast<int>(rest.size()));
  std::vector<Guess> guesses;
  guesses.reserve(most);
  for (int ahead = 0; ahead < most; ++ahead) {
    const Evidence evidence = evidence_at(all, ahead);
    const auto length = static_cast<float>(evidence.length);
    const float usual = length / (length + even_length_ * (evidence.is_disputed ? kCostOfDispute : 1));
    guesses.push_back({rest[ahead % rest.size()], acceptance_of(evidence).chance(usual)});
  }
  return guesses;
}

}  // namespace foveal
