#include "prompt/prompt.h"

#include <algorithm>

namespace foveal {

void Prompt::append_text(TokenId token) {
  const float position = next_position++;
  tokens.push_back(token);
  positions.push_back({position, position, position});
}

int Prompt::open_span(Cutter cut) {
  spans.push_back({.cut = std::move(cut)});
  return static_cast<int>(spans.size()) - 1;
}

void Prompt::append_to_span(int span, TokenId placeholder, Position position) {
  std::vector<TokenRun>& runs = spans[span].runs;
  const int offset = static_cast<int>(tokens.size());
  if (runs.empty() || runs.back().end() != offset) runs.push_back({offset, 0});
  ++runs.back().tokens;
  ++spans[span].tokens;
  tokens.push_back(placeholder);
  positions.push_back(position);
}

void Prompt::append_grid(Cutter cut, TokenId placeholder, Size grid, float time) {
  const int span = open_span(std::move(cut));
  for (int row = 0; row < grid.height; ++row) {
    for (int column = 0; column < grid.width; ++column) {
      append_to_span(span, placeholder,
                     {time, next_position + static_cast<float>(row), next_position + static_cast<float>(column)});
    }
  }
}

void Prompt::append_picture(Cutter cut, TokenId placeholder, Size grid) {
  append_grid(std::move(cut), placeholder, grid, next_position);
  next_position += static_cast<float>(std::max(grid.width, grid.height));
}

}  // namespace foveal
