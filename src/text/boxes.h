#pragma once

#include <string_view>
#include <vector>

#include "foveal/result.h"

namespace foveal {

/// The `bbox_2d` objects in an answer, whose coordinates run from 0 to `scale`, across the part of an image that was
/// `shown`. They are in the pixels of that image.
std::vector<Box> find_boxes(std::string_view answer, double scale, const Box& shown);

}  // namespace foveal
