#include "prompt/mrope.h"

#include <algorithm>
#include <cstdlib>

namespace foveal {
namespace {

Position on_all_axes(float position) { return {position, position, position}; }

/// Token number `place` of a grid that starts at `start`.
Position in_grid(float start, float time, Size grid, int place) {
  const auto [row, column] = std::div(place, grid.width);
  return {start + time, start + static_cast<float>(row), start + static_cast<float>(column)};
}

}  // namespace

void MropePositions::place_in_line(int tokens) {
  for (int i = 0; i < tokens; ++i) positions.push_back(on_all_axes(next_position + static_cast<float>(i)));
  next_position += static_cast<float>(tokens);
}

void MropePositions::place_picture(Size grid) {
  for (int place = 0; place < grid.area(); ++place) positions.push_back(in_grid(next_position, 0, grid, place));
  next_position += static_cast<float>(std::max(grid.width, grid.height));
}

void MropePositions::place_clip(const TimedClip& clip, std::span<const TokenId> tokens) {
  int seen = 0;
  int heard = 0;
  float time = 0;
  for (const TokenId token : tokens) {
    if (token == clip.sound) {
      positions.push_back(on_all_axes(next_position + static_cast<float>(heard++)));
      continue;
    }
    const auto [frame, place] = std::div(seen++, static_cast<int>(clip.grid.area()));
    time = static_cast<float>(frame) * static_cast<float>(clip.frame_seconds) *
           static_cast<float>(clip.positions_per_second);
    positions.push_back(in_grid(next_position, time, clip.grid, place));
  }
  // What follows goes on from whichever ends last in the prompt, even if the other has reached further.
  if (tokens.back() == clip.sound) {
    next_position += static_cast<float>(heard);
  } else {
    next_position += std::max(time, static_cast<float>(std::max(clip.grid.width, clip.grid.height) - 1));
    ++next_position;
  }
}

}  // namespace foveal
