#include "prompt/prompt.h"

#include <utility>

namespace foveal {

void Prompt::append_text(TokenId token) {
  tokens.push_back(token);
  place_in_line(1);
}

void Prompt::append_picture(Cutter cut, TokenId placeholder, Size grid) {
  extend_span(open_span(std::move(cut)), placeholder, static_cast<int>(grid.area()));
  place_picture(grid);
}

void Prompt::append_in_line(Cutter cut, TokenId placeholder, int count) {
  extend_span(open_span(std::move(cut)), placeholder, count);
  place_in_line(count);
}

int Prompt::open_span(Cutter cut) {
  spans.push_back({.cut = std::move(cut)});
  return static_cast<int>(spans.size()) - 1;
}

void Prompt::extend_span(int span, TokenId placeholder, int count) {
  std::vector<TokenRun>& runs = spans[span].runs;
  const int offset = static_cast<int>(tokens.size());
  if (runs.empty() || runs.back().end() != offset) runs.push_back({offset, 0});
  runs.back().tokens += count;
  spans[span].tokens += count;
  tokens.insert(tokens.end(), count, placeholder);
}

}  // namespace foveal
