#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/encoder_input.h"
#include "foveal/request.h"
#include "foveal/result.h"
#include "media/image.h"

namespace foveal {

/// Patches take eight times the memory of pixels, so they are cut only when the encoder is ready for them.
using Cutter = std::function<EncoderInput()>;

struct TokenRun {
  int offset = 0;
  int tokens = 0;

  int end() const { return offset + tokens; }
};

/// The placeholder tokens whose embeddings one pass of an encoder gives.
struct MediaSpan {
  int offset() const { return runs.front().offset; }

  Cutter cut;
  int tokens = 0;
  std::vector<TokenRun> runs;  ///< Several only where a video's frames interrupt its sound.
};

/// Whether the answer will start with the model's reasoning.
enum class Reasoning { kNo, kMayOpen, kOpen };

struct Prompt {
  void append_text(TokenId token);
  /// Gives the number of a new span, whose first token must come next.
  int open_span(Cutter cut);
  /// Leaves `next_position` as it is.
  void append_to_span(int span, TokenId placeholder, Position position);
  /// A span of tokens that share `time`, and count their rows and columns from `next_position`, which stays as it is.
  void append_grid(Cutter cut, TokenId placeholder, Size grid, float time);
  /// A grid at the next position. What follows starts after its longer side.
  void append_picture(Cutter cut, TokenId placeholder, Size grid);

  std::vector<TokenId> tokens;
  std::vector<Position> positions;  ///< One for each token.
  float next_position = 0;          ///< In the end, that of the first generated token.
  std::vector<MediaSpan> spans;     ///< In the order of their first tokens.
  std::vector<MediaInfo> media;     ///< One for each file.
  std::vector<std::string> notices;
  Reasoning reasoning = Reasoning::kNo;
};

}  // namespace foveal
