#pragma once

#include <string_view>
#include <vector>

#include "foveal/result.h"

namespace foveal {

/// The `bbox_2d` objects in an answer, whose coordinates run from 0 to `scale`, in the pixels of an image of this size.
std::vector<Box> find_boxes(std::string_view answer, double scale, int width, int height);

}  // namespace foveal
