#include "engine/speech/spoken_text.h"

namespace foveal {

void SpokenText::add(TokenId token, std::string piece, std::string_view shown) {
  held_.push_back({token, std::move(piece)});
  release(shown);
}

void SpokenText::release(std::string_view shown) {
  unsaid_ += shown;
  for (; !held_.empty() && unsaid_.starts_with(held_.front().piece); held_.pop_front()) {
    unsaid_.erase(0, held_.front().piece.size());
    spoken_.push_back(held_.front().token);
    has_said_last_ = true;
  }
  if (held_.empty()) return;
  has_said_last_ = false;
  if (!held_.front().piece.starts_with(unsaid_)) say_anew();
}

void SpokenText::say_anew() {
  for (const TokenId token : tokenizer_.encode(unsaid_)) spoken_.push_back(token);
  unsaid_.clear();
  held_.clear();
}

void SpokenText::finish(std::string_view piece, std::string_view shown, bool is_cut) {
  // The piece is the stump of a character, and has no token of its own.
  if (shown.ends_with(piece)) shown.remove_suffix(piece.size());
  release(shown);
  if (is_cut && has_said_last_) spoken_.pop_back();
  say_anew();
}

}  // namespace foveal
