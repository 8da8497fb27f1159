#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/encoder_input.h"
#include "foveal/request.h"
#include "foveal/result.h"
#include "prompt/mrope.h"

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

/// In the end, `next_position` is that of the first generated token.
struct Prompt : MropePositions {
  void append_text(TokenId token);
  /// A span whose tokens RoPE sees as a grid.
  void append_picture(Cutter cut, TokenId placeholder, Size grid);
  /// A span whose tokens RoPE sees as text.
  void append_in_line(Cutter cut, TokenId placeholder, int count);

  /// Gives the number of a new span, whose first token must come next.
  int open_span(Cutter cut);
  /// The caller must then give these tokens their positions.
  void extend_span(int span, TokenId placeholder, int count);

  std::vector<TokenId> tokens;
  std::vector<MediaSpan> spans;    ///< In the order of their first tokens.
  std::vector<MediaInfo> media;    ///< One for each file.
  std::vector<int> branch_points;  ///< Where a later prompt is likely to part from this one, in tokens.
  std::string page_text;           ///< What its PDF pages say themselves. The model does not see it.
  std::vector<std::string> notices;
  Reasoning reasoning = Reasoning::kNo;
};

}  // namespace foveal
