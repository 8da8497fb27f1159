#include "families/idefics3/processor/tiler.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/units.h"
#include "platform/helper_pool.h"

namespace foveal::idefics3 {

// The arithmetic is in the reference's order, so that it rounds alike.
Size scale_to_edge(Size size, int edge, int unit) {
  const double ratio = static_cast<double>(size.width) / size.height;
  const auto round = [&](double side) { return std::max(1, round_up(static_cast<int>(side), unit)); };
  return size.width >= size.height ? Size{edge, round(edge / ratio)} : Size{round(edge * ratio), edge};
}

Tiler::Tiler(const Settings& processor, const Settings& config)
    : side_(processor.section("max_image_size").count("longest_edge", kMaxEdge)),
      patch_side_(config.section("vision_config").get<int>("patch_size")),
      filter_(read_filter(processor, Filter::kLanczos)),
      normaliser_(processor) {
  const int token_side = patch_side_ * config.get<int>("scale_factor");
  if (side_ % token_side != 0) {
    processor.section("max_image_size").refuse_field("longest_edge", fmt::format("a multiple of {}", token_side));
  }
  grid_ = {side_ / token_side, side_ / token_side};
}

Image Tiler::stretch(const Image& source, int edge, Size size) const {
  return resize_to(resize_to(source, scale_to_edge(source.size(), edge, 2)), size);
}

Cutter Tiler::cutter(std::shared_ptr<const Image> image, int left, int top) const {
  return [tiler = *this, image = std::move(image), left, top] { return tiler.cut(*image, left, top); };
}

Patches Tiler::cut(const Image& image, int left, int top) const {
  Patches patches{side_ / patch_side_, side_ / patch_side_};
  patches.values.resize(static_cast<std::size_t>(side_) * side_ * Image::kChannels);
  share_out(patches.grid_rows, [&](int row) {
    const int y = top + row * patch_side_;
    float* out = &patches.values[patches.values.size() / patches.grid_rows * row];
    for (int x = left; x < left + side_; x += patch_side_) {
      for (int channel = 0; channel < Image::kChannels; ++channel) {
        out = normaliser_.write_square(image, channel, x, y, patch_side_, out);
      }
    }
  });
  return patches;
}

}  // namespace foveal::idefics3
