#pragma once

#include <span>
#include <vector>

#include "foveal/request.h"

namespace foveal {

/// A row of transformers' `image_grid_thw` or `video_grid_thw`.
struct PatchGrid {
  int frames = 1;
  int rows = 0;
  int columns = 0;
};

/// How a model's prompts mark their media. A token is -1 if the model has no such positions.
struct Placeholders {
  TokenId image = -1;
  TokenId video = -1;
  TokenId audio = -1;
  int merge = 1;                    ///< A square of patches with this side is one token.
  double positions_per_second = 0;  ///< 0 if a video's frames are placed as separate pictures.
};

struct MediaGrids {
  std::vector<PatchGrid> images;
  std::vector<PatchGrid> videos;
  std::vector<double> seconds_per_frame;  ///< Of each video's grid. Only Omni needs them.
};

/// A prompt's positions, laid out as `ForwardBatch` takes them. Generated tokens count on from the largest.
std::vector<float> mrope_positions(std::span<const TokenId> tokens, const Placeholders& placeholders,
                                   const MediaGrids& grids);

}  // namespace foveal
