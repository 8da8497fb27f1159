// A picture is stretched over a grid of square tiles. The model sees each tile, and then an overview.
#include <algorithm>

#include "base/error.h"
#include "base/units.h"
#include "families/idefics3/processor/processor.h"
#include "families/idefics3/processor/tiler.h"

namespace foveal::idefics3 {
namespace {

int longer_side(Size size) { return std::max(size.width, size.height); }

std::string text_of_tiles(Size grid) {
  std::string text;
  for (int row = 1; row <= grid.height; ++row) {
    for (int column = 1; column <= grid.width; ++column) {
      text += fmt::format("<fake_token_around_image><row_{}_col_{}>{}", row, column, kPlaceholder);
    }
    text += '\n';
  }
  return text + '\n';
}

class TiledImages final : public ImageProcessor {
 public:
  TiledImages(const Settings& processor, const Settings& config)
      : tiler_(processor, config),
        edge_(processor.has("size") ? processor.section("size").count("longest_edge", kMaxEdge) : kUsualEdge),
        splits_(processor.get("do_image_splitting", true)) {}

  std::string_view placeholder() const override { return kPlaceholder; }
  std::string_view marker() const override { return kPlaceholder; }

  ImageLayout lay_out(std::string_view name, Size source, const ImageBounds& bounds) const override {
    const int max_tokens = bounds.max_tokens;
    if (max_tokens > 0 && max_tokens < tiler_.tokens()) {
      refuse("{} takes at least {} tokens in this model, but `max_image_tokens` is {}; raise it", name, tiler_.tokens(),
             max_tokens);
    }
    const int edge = bounds.size_in_whole ? std::min(edge_, longer_side(*bounds.size_in_whole)) : edge_;
    for (int tiles = splits_ ? ceil_div(edge, tiler_.side()) : 1;; --tiles) {
      ImageLayout layout = lay_out_along(source, tiles * tiler_.side());
      if (tiles > 1 && bounds.max_pixels && layout.size.area() > *bounds.max_pixels) continue;
      if (max_tokens == 0 || layout.tokens() <= max_tokens) return layout;
    }
  }

  std::vector<Cutter> prepare(const Image& source, const ImageLayout& layout) const override {
    const int side = tiler_.side();
    const int edge = splits_ ? std::min(edge_, longer_side(layout.size)) : edge_;
    const auto tiled = std::make_shared<const Image>(tiler_.stretch(source, edge, layout.size));
    std::vector<Cutter> cutters;
    for (int top = 0; top < layout.size.height; top += side) {
      for (int left = 0; left < layout.size.width; left += side) cutters.push_back(tiler_.cutter(tiled, left, top));
    }
    if (layout.spans > 1) {
      cutters.push_back(tiler_.cutter(std::make_shared<const Image>(tiler_.resize_to(*tiled, {side, side}))));
    }
    return cutters;
  }

 private:
  /// `edge` is a whole number of tiles.
  ImageLayout lay_out_along(Size source, int edge) const {
    const int side = tiler_.side();
    const Size filling = scale_to_edge(scale_to_edge(source, std::min(edge, edge_), 2), edge, side);
    const Size grid{ceil_div(filling.width, side), ceil_div(filling.height, side)};
    const bool is_split = grid.area() > 1;
    return {.size = {grid.width * side, grid.height * side},
            .text = (is_split ? text_of_tiles(grid) : "").append(kOverview),
            .spans = is_split ? static_cast<int>(grid.area()) + 1 : 1,
            .span_tokens = tiler_.tokens(),
            .shrunk = longer_side(source) > std::min(edge, edge_)};
  }

  Tiler tiler_;
  int edge_;
  bool splits_;
};

}  // namespace

std::unique_ptr<ImageProcessor> load_images(const Settings& processor, const Settings& config) {
  return std::make_unique<TiledImages>(processor, config);
}

}  // namespace foveal::idefics3
