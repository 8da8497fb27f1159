#pragma once

#include <string_view>
#include <vector>

#include "foveal/result.h"

namespace foveal {

/// The `bbox_2d` objects in an answer, which Qwen scales from 0 to 1000, in the pixels of an image of this size.
std::vector<Box> find_boxes(std::string_view answer, int width, int height);

}  // namespace foveal
