#pragma once

#include <optional>

#include "foveal/result.h"
#include "media/image.h"

namespace foveal {

inline Size size_of(const Box& box) { return {box.right - box.left, box.bottom - box.top}; }

/// The box lies within the image, and is not empty.
Image crop(const Image& image, const Box& box);

/// The same part of an image that has been resized, rounded outwards.
Box rescale(const Box& box, Size from, Size to);

/// All that differs from the colour of the first corner, with a little room around it. Nothing if that is the whole
/// image, or if the image is blank.
std::optional<Box> find_content(const Image& image);

}  // namespace foveal
