#pragma once

#include <span>
#include <vector>

#include "base/patches.h"
#include "foveal/request.h"
#include "media/image.h"

namespace foveal {

/// A video whose positions tell its time, with its sound between the frames.
struct TimedClip {
  Size grid;  ///< Of each frame's tokens.
  double frame_seconds = 0;
  double positions_per_second = 0;
  TokenId sound = -1;  ///< The placeholder of sound. Any other token is a frame's.
};

/// The M-RoPE positions of a prompt, added piece by piece. The arithmetic is in float32, as in transformers.
struct MropePositions {
  /// Tokens that count up on all three axes together, as text and a sound without frames do.
  void place_in_line(int tokens);
  /// Tokens that share one time, and count their rows and columns from it. What follows starts after the longer side.
  void place_picture(Size grid);
  /// `tokens` are the placeholders of its frames and its sound, in the order of the prompt.
  void place_clip(const TimedClip& clip, std::span<const TokenId> tokens);

  std::vector<Position> positions;  ///< One for each token.
  float next_position = 0;
};

}  // namespace foveal
