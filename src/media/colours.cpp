#include "media/colours.h"

#include <algorithm>

#include "media/image.h"

namespace foveal {
namespace {

/// The product of two levels that stand for 0 to 1, rounded as Pillow rounds it.
std::uint8_t multiply(int a, int b) { return (a * b + 127) / 255; }

}  // namespace

void convert_row(const std::uint8_t* in, PixelLayout layout, int width, std::uint8_t* out) {
  if (layout.colours == PixelLayout::kRgb && layout.samples == Image::kChannels) {
    std::copy_n(in, width * Image::kChannels, out);
    return;
  }
  for (int x = 0; x < width; ++x, in += layout.samples) {
    const int alpha = layout.samples > layout.colours ? in[layout.colours] : 255;
    for (int channel = 0; channel < Image::kChannels; ++channel) {
      int level = in[layout.colours == PixelLayout::kGrey ? 0 : channel];
      if (layout.colours == PixelLayout::kCmyk) level = multiply(255 - level, 255 - in[3]);
      *out++ = layout.premultiplied ? std::min(255, level + 255 - alpha) : 255 - multiply(255 - level, alpha);
    }
  }
}

}  // namespace foveal
