#include "media/draw.h"

#include <algorithm>
#include <array>
#include <boost/algorithm/string/replace.hpp>
#include <cstring>
#include <fstream>
#include <vips/vips8>

#include "base/error.h"
#include "media/libvips.h"
#include "platform/bundle.h"

namespace foveal {
namespace {

using Colour = std::array<int, Image::kChannels>;
using GlibMemory = std::unique_ptr<void, decltype(&g_free)>;

/// Dark enough for white letters.
constexpr Colour kBoxColours[] = {{214, 40, 57}, {0, 102, 204}, {0, 128, 70}, {142, 68, 173}, {190, 90, 0}};
constexpr Colour kWhite = {255, 255, 255};

/// `coverage` has a level for each pixel of the area. Without it, the area is filled.
void paint(Image& image, int left, int top, Size area, const Colour& colour, const std::uint8_t* coverage = nullptr) {
  for (int y = std::max(0, top); y < std::min(image.size().height, top + area.height); ++y) {
    for (int x = std::max(0, left); x < std::min(image.size().width, left + area.width); ++x) {
      const int level = coverage != nullptr ? coverage[(y - top) * area.width + x - left] : 255;
      for (int channel = 0; channel < Image::kChannels; ++channel) {
        std::uint8_t& value = image.row(y)[x * Image::kChannels + channel];
        value = (colour[channel] * level + value * (255 - level)) / 255;
      }
    }
  }
}

void draw_label(const Box& box, const Colour& colour, int stroke, Image& image) {
  // libvips takes text for markup. GLib's own escaping is missing from the libvips in the wheel.
  const std::string plain = boost::replace_all_copy(boost::replace_all_copy(box.label, "&", "&amp;"), "<", "&lt;");
  const std::string font = fmt::format("sans {}", std::min(7 * stroke, 200));
  const LibvipsTurn turn(LibvipsTurn::kAlone);
  try {
    vips::VOption* options = vips::VImage::option()->set("font", font.c_str());
    if (const auto own = bundled("fonts/wqy-microhei.ttc"); !own.empty()) options->set("fontfile", own.c_str());
    const auto letters = vips::VImage::text(plain.c_str(), options);
    std::size_t bytes = 0;
    const GlibMemory coverage(letters.write_to_memory(&bytes), g_free);
    const Size plate{letters.width() + 4 * stroke, letters.height() + 4 * stroke};
    const int left = std::max(0, std::min(box.left, image.size().width - plate.width));
    const int top = box.top >= plate.height ? box.top - plate.height : box.top;
    paint(image, left, top, plate, colour);
    paint(image, left + 2 * stroke, top + 2 * stroke, {letters.width(), letters.height()}, kWhite,
          static_cast<const std::uint8_t*>(coverage.get()));
  } catch (const vips::VError&) {
    vips_error_clear();  // The label has no letter that shows.
  }
}

}  // namespace

void draw_boxes(std::span<const Box> boxes, Image& image) {
  const int stroke = std::max(2, std::min(image.size().width, image.size().height) / 250);
  for (std::size_t i = 0; i < boxes.size(); ++i) {
    const Box& box = boxes[i];
    const Colour& colour = kBoxColours[i % std::size(kBoxColours)];
    const Size size{box.right - box.left, box.bottom - box.top};
    for (const int top : {box.top, box.bottom - stroke}) paint(image, box.left, top, {size.width, stroke}, colour);
    for (const int left : {box.left, box.right - stroke}) paint(image, left, box.top, {stroke, size.height}, colour);
    draw_label(box, colour, stroke, image);
  }
}

std::string png_of(const Image& image) {
  const LibvipsTurn turn(LibvipsTurn::kAlone);
  const auto pixels =
      vips::VImage::new_from_memory(const_cast<std::uint8_t*>(image.row(0)), image.bytes(), image.size().width,
                                    image.size().height, Image::kChannels, VIPS_FORMAT_UCHAR);
  void* start = nullptr;
  std::size_t bytes = 0;
  pixels.write_to_buffer(".png", &start, &bytes);
  const GlibMemory png(start, g_free);
  return {static_cast<const char*>(start), bytes};
}

void save_png(const Image& image, const std::filesystem::path& path) {
  const std::string png = png_of(image);
  std::ofstream file(path, std::ios::binary);
  if (!file.write(png.data(), std::ssize(png)).flush()) {
    fail("cannot write {}: {}", path.string(), std::strerror(errno));
  }
}

}  // namespace foveal
