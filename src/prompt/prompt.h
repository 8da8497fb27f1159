#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/patches.h"
#include "foveal/request.h"
#include "foveal/result.h"

namespace foveal {

/// A run of placeholder tokens whose embeddings one pass of the tower gives.
struct MediaSpan {
  int offset = 0;
  int tokens = 0;
  /// Patches take eight times the memory of pixels, so they are cut only when the tower is ready for them.
  std::function<Patches()> cut_patches;
};

struct Prompt {
  std::vector<TokenId> tokens;
  std::vector<Position> positions;  ///< One for each token.
  float next_position = 0;          ///< That of the first generated token.
  std::vector<MediaSpan> spans;     ///< In token order.
  std::vector<MediaInfo> media;     ///< One for each file.
  std::vector<std::string> notices;
};

}  // namespace foveal
