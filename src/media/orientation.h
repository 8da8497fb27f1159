#pragma once

#include <string_view>

#include "media/format.h"
#include "media/image.h"

// Orientations have EXIF's numbers, from 1 for upright to 8.

namespace foveal {

/// What a decoder found in a file. Each is empty if the file lacks it.
struct OrientationSources {
  int from_exif = 1;
  std::string_view exif;
  std::string_view xmp;
};

/// 1 if the packet gives none.
int xmp_orientation(std::string_view xmp);

/// How a decoder's pixels are still to be turned. As in Pillow, XMP counts only where nothing else gives an
/// orientation.
int choose_orientation(Format format, std::string_view bytes, const OrientationSources& sources);

inline Size upright(Size stored, int orientation) {
  return orientation > 4 ? Size{stored.height, stored.width} : stored;
}

}  // namespace foveal
