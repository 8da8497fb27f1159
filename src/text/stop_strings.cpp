#include "text/stop_strings.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "text/utf8.h"

namespace foveal {

StopStrings::Stop::Stop(std::string stop_text) : text(std::move(stop_text)), fallback(text.size()) {
  for (std::size_t i = 1; i < text.size(); ++i) {
    advance(text[i]);
    fallback[i] = matched;
  }
  matched = 0;
}

void StopStrings::Stop::advance(char byte) {
  while (matched > 0 && text[matched] != byte) matched = fallback[matched - 1];
  if (text[matched] == byte) ++matched;
}

StopStrings::StopStrings(std::vector<std::string> stop_strings, bool keeps_stop) : keeps_stop_(keeps_stop) {
  for (std::string& text : stop_strings) {
    if (text.empty()) refuse("a stop string is empty, so it would stop every answer at once; leave it out");
    require_utf8(text, "a stop string");
    stops_.emplace_back(std::move(text));
  }
}

std::string StopStrings::push(std::string_view text) {
  for (std::size_t i = 0; i < text.size() && !stopped(); ++i) add_byte(text[i]);
  std::size_t unsettled = 0;
  for (const Stop& stop : stops_) unsettled = std::max(unsettled, stop.matched);
  return release(held_.size() - unsettled);
}

std::string StopStrings::finish() {
  for (Stop& stop : stops_) stop.matched = 0;
  return release(held_.size());
}

void StopStrings::add_byte(char byte) {
  held_ += byte;
  std::size_t longest = 0;
  for (Stop& stop : stops_) {
    stop.advance(byte);
    if (stop.matched == stop.text.size()) longest = std::max(longest, stop.matched);
  }
  if (longest == 0) return;
  found_ = held_.substr(held_.size() - longest);
  if (!keeps_stop_) held_.resize(held_.size() - longest);
  stops_.clear();
}

std::string StopStrings::release(std::size_t size) {
  std::string settled = held_.substr(0, size);
  held_.erase(0, size);
  return settled;
}

}  // namespace foveal
