#pragma once

#include "media/image.h"

namespace foveal {

enum class Filter { kBilinear, kBicubic, kLanczos };

/// Gives the bytes of torchvision's antialiased resize of a uint8 tensor, which the reference's processors use.
Image resize(const Image& source, Size size, Filter filter);

}  // namespace foveal
