#include "media/crop.h"

#include <algorithm>
#include <cstdlib>

#include "base/units.h"

namespace foveal {

Image crop(const Image& image, const Box& box) {
  Image part(size_of(box));
  for (int y = box.top; y < box.bottom; ++y) {
    std::copy_n(image.row(y) + box.left * Image::kChannels, part.row_bytes(), part.row(y - box.top));
  }
  return part;
}

Box rescale(const Box& box, Size from, Size to) {
  const auto down = [](std::int64_t at, int old_side, int side) { return static_cast<int>(at * side / old_side); };
  const auto up = [](std::int64_t at, std::int64_t old_side, int side) {
    return static_cast<int>(ceil_div(at * side, old_side));
  };
  return {box.label, down(box.left, from.width, to.width), down(box.top, from.height, to.height),
          up(box.right, from.width, to.width), up(box.bottom, from.height, to.height)};
}

std::optional<Box> find_content(const Image& image) {
  // This passes over a scanner's grain, but not over faint pencil. A speck counts, since it may be a page number.
  constexpr int kBlankLevels = 16;
  const auto [width, height] = image.size();
  const std::uint8_t* paper = image.row(0);
  Box content{.left = width, .top = height};
  for (int y = 0; y < height; ++y) {
    const auto is_blank = [&](int x) {
      return std::equal(paper, paper + Image::kChannels, image.row(y) + x * Image::kChannels,
                        [](int blank, int level) { return std::abs(level - blank) <= kBlankLevels; });
    };
    int left = 0;
    while (left < width && is_blank(left)) ++left;
    if (left == width) continue;
    int right = width;
    while (is_blank(right - 1)) --right;
    content = {{}, std::min(content.left, left), std::min(content.top, y), std::max(content.right, right), y + 1};
  }
  if (content.right == 0) return {};

  // Models were trained on pages whose text does not touch the edge.
  const int room = ceil_div(std::max(width, height), 64);
  content = {{},
             std::max(0, content.left - room),
             std::max(0, content.top - room),
             std::min(width, content.right + room),
             std::min(height, content.bottom + room)};
  return size_of(content) == image.size() ? std::nullopt : std::optional(content);
}

}  // namespace foveal
