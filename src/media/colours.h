#pragma once

#include <cstdint>

namespace foveal {

/// What a pixel's 8-bit samples are. Its colours come first, and then its alpha if there is a sample to spare.
struct PixelLayout {
  enum Colours { kGrey = 1, kRgb = 3, kCmyk = 4 };

  Colours colours = kRgb;
  int samples = 3;
  bool premultiplied = false;
};

/// Gives RGB on white. libvips's own `flatten` rounds down, and its CMYK conversion assumes a press's profile.
void convert_row(const std::uint8_t* in, PixelLayout layout, int width, std::uint8_t* out);

}  // namespace foveal
