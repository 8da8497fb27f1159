#include "text/text_stream.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "text/utf8.h"

namespace foveal {
namespace {

constexpr std::string_view kReplacement = "\uFFFD";

}  // namespace

TextStream::Stop::Stop(std::string stop_text) : text(std::move(stop_text)), fallback(text.size()) {
  for (std::size_t i = 1; i < text.size(); ++i) {
    advance(text[i]);
    fallback[i] = matched;
  }
  matched = 0;
}

void TextStream::Stop::advance(char byte) {
  while (matched > 0 && text[matched] != byte) matched = fallback[matched - 1];
  if (text[matched] == byte) ++matched;
}

TextStream::TextStream(std::vector<std::string> stop_strings) {
  for (std::string& text : stop_strings) {
    if (text.empty()) refuse("a stop string is empty, so it would stop every answer at once; leave it out");
    require_utf8(text, "a stop string");
    stops_.emplace_back(std::move(text));
  }
}

std::string TextStream::push(std::string_view bytes) {
  const std::string joined = std::exchange(cut_off_, {}).append(bytes);
  for (std::string_view rest = joined; !rest.empty() && !stopped_;) {
    const Utf8Character character = first_character(rest);
    if (character.status == Utf8Character::kCutOff) {
      cut_off_ = rest;
    } else {
      add_character(character.status == Utf8Character::kWhole ? rest.substr(0, character.size) : kReplacement);
    }
    rest.remove_prefix(character.size);
  }
  std::size_t unsettled = 0;
  for (const Stop& stop : stops_) unsettled = std::max(unsettled, stop.matched);
  return release(held_.size() - unsettled);
}

std::string TextStream::finish() {
  if (!std::exchange(cut_off_, {}).empty()) add_character(kReplacement);
  for (Stop& stop : stops_) stop.matched = 0;
  return release(held_.size());
}

bool TextStream::stopped() const { return stopped_; }

void TextStream::add_character(std::string_view character) {
  held_ += character;
  std::size_t longest = 0;
  for (Stop& stop : stops_) {
    for (const char byte : character) stop.advance(byte);
    if (stop.matched == stop.text.size()) longest = std::max(longest, stop.matched);
  }
  if (longest == 0) return;
  held_.resize(held_.size() - longest);
  stops_.clear();
  stopped_ = true;
}

std::string TextStream::release(std::size_t size) {
  std::string settled = held_.substr(0, size);
  held_.erase(0, size);
  return settled;
}

}  // namespace foveal
