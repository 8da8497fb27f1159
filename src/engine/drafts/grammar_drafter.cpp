#include "engine/drafts/grammar_drafter.h"

#include <algorithm>

#include "foveal/error.h"
#include "text/utf8.h"

namespace foveal {
namespace {

/// The bytes up to the first that is no part of a whole character.
std::string_view whole_characters(std::string_view bytes) {
  std::size_t size = 0;
  while (size < bytes.size()) {
    const Utf8Character next = first_character(bytes.substr(size));
    if (next.status != Utf8Character::kWhole) break;
    size += next.size;
  }
  return bytes.substr(0, size);
}

}  // namespace

void GrammarDrafter::follow(std::span<const TokenId> answer, Verdict /*verdict*/) {
  constexpr int kMostBytes = 64;
  if (!forced_.empty()) acceptance_at(0).record(forced_.front() == answer.back());
  forced_.clear();
  if (!constraint_) return;
  try {
    constraint_->accept(answer.back());
    const std::string text = constraint_->forced_text(kMostBytes);
    if (!text.empty()) forced_ = tokenizer_.encode(whole_characters(text));
  } catch (const InputError&) {
    constraint_.reset();  // Only the answer's own constraint may end it.
  }
}

std::vector<Guess> GrammarDrafter::propose(std::span<const TokenId> /*answer*/, int most) {
  constexpr float kUsualChance = 0.8F;
  std::vector<Guess> guesses(std::min<std::size_t>(most, forced_.size()));
  for (int ahead = 0; ahead < std::ssize(guesses); ++ahead) {
    guesses[ahead] = {forced_[ahead], acceptance_at(ahead).chance(kUsualChance)};
  }
  return guesses;
}

}  // namespace foveal
