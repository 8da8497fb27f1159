// SmolVLM (Idefics3) stretches an image over a grid of square tiles, and sees each tile and then an overview.

#include <algorithm>

#include "base/error.h"
#include "base/units.h"
#include "prompt/processor/image_processor.h"
#include "prompt/processor/pixels.h"

namespace foveal {
namespace {

/// The reference's own ceiling, whatever the settings say.
constexpr int kMaxEdge = 4096;

/// Scales the longer side to `edge` and lets `round` settle the other. The arithmetic is in the reference's order.
template <class Round>
Size scale_to_edge(Size size, int edge, Round round) {
  const double ratio = static_cast<double>(size.width) / size.height;
  if (size.width >= size.height) return {edge, round(static_cast<int>(edge / ratio))};
  return {round(static_cast<int>(edge * ratio)), edge};
}

int longer_side(Size size) { return std::max(size.width, size.height); }

struct Tile {
  std::shared_ptr<const Image> image;
  int left = 0;
  int top = 0;
};

Patches cut_patches(const Tile& tile, int tile_side, int patch_side, const Normaliser& normaliser) {
  Patches patches{tile_side / patch_side, tile_side / patch_side};
  patches.values.resize(static_cast<std::size_t>(tile_side) * tile_side * Image::kChannels);
  float* out = patches.values.data();
  for (int top = tile.top; top < tile.top + tile_side; top += patch_side) {
    for (int left = tile.left; left < tile.left + tile_side; left += patch_side) {
      for (int channel = 0; channel < Image::kChannels; ++channel) {
        out = normaliser.write_square(*tile.image, channel, left, top, patch_side, out);
      }
    }
  }
  return patches;
}

class SmolVlm final : public VisionFamily {
 public:
  SmolVlm(const Settings& processor, const Settings& config)
      : edge_(processor.section("size").count("longest_edge", kMaxEdge)),
        tile_side_(processor.section("max_image_size").count("longest_edge", kMaxEdge)),
        patch_side_(config.section("vision_config").count("patch_size", 64)),
        splits_(processor.get("do_image_splitting", true)),
        filter_(read_filter(processor, Filter::kLanczos)),
        normaliser_(processor) {
    const int token_side = patch_side_ * config.count("scale_factor", 64, 2);
    if (tile_side_ % token_side != 0) {
      processor.section("max_image_size").refuse_field("longest_edge", fmt::format("a multiple of {}", token_side));
    }
    tile_tokens_ = (tile_side_ / token_side) * (tile_side_ / token_side);
  }

  std::string_view placeholder() const override { return "<image>"; }
  std::string_view marker() const override { return placeholder(); }

  ImageLayout lay_out(std::string_view name, Size source, const ImageBounds& bounds) const override {
    const int max_tokens = bounds.max_tokens;
    if (max_tokens > 0 && max_tokens < tile_tokens_) {
      refuse("{} takes at least {} tokens in this model, but --max-image-tokens is {}; raise it", name, tile_tokens_,
             max_tokens);
    }
    for (int tiles = splits_ ? ceil_div(edge_, tile_side_) : 1;; --tiles) {
      ImageLayout layout = lay_out_along(source, tiles * tile_side_);
      if (tiles > 1 && bounds.max_pixels && layout.size.area() > *bounds.max_pixels) continue;
      if (max_tokens == 0 || layout.tokens() <= max_tokens) return layout;
    }
  }

  std::vector<Cutter> prepare(const Image& source, const ImageLayout& layout) const override {
    // Like the reference, this resamples twice: once keeping the proportions, and once to fill the tiles.
    const Size first = proportional_size(source.size(), splits_ ? longer_side(layout.size) : edge_);
    const auto tiled = std::make_shared<const Image>(resize(resize(source, first, filter_), layout.size, filter_));
    std::vector<Cutter> cutters;
    for (int top = 0; top < layout.size.height; top += tile_side_) {
      for (int left = 0; left < layout.size.width; left += tile_side_) cutters.push_back(cutter({tiled, left, top}));
    }
    if (layout.spans > 1) {
      cutters.push_back(cutter({std::make_shared<const Image>(resize(*tiled, {tile_side_, tile_side_}, filter_))}));
    }
    return cutters;
  }

 private:
  Size proportional_size(Size source, int edge) const {
    return scale_to_edge(source, std::min(edge, edge_), [](int side) { return std::max(1, round_up(side, 2)); });
  }

  /// `edge` is a whole number of tiles.
  ImageLayout lay_out_along(Size source, int edge) const {
    const Size size = scale_to_edge(proportional_size(source, edge), edge,
                                    [&](int side) { return round_up(std::max(1, side), tile_side_); });
    const Size grid{size.width / tile_side_, size.height / tile_side_};
    return {.size = size,
            .text = expansion(grid),
            .spans = grid.area() > 1 ? static_cast<int>(grid.area()) + 1 : 1,
            .span_tokens = tile_tokens_,
            .shrunk = longer_side(source) > std::min(edge, edge_)};
  }

  static std::string expansion(Size grid) {
    constexpr const char* kOverview = "<fake_token_around_image><global-img><image><fake_token_around_image>";
    if (grid.area() == 1) return kOverview;
    std::string text;
    for (int row = 1; row <= grid.height; ++row) {
      for (int column = 1; column <= grid.width; ++column) {
        text += fmt::format("<fake_token_around_image><row_{}_col_{}><image>", row, column);
      }
      text += '\n';
    }
    return text + '\n' + kOverview;
  }

  Cutter cutter(const Tile& tile) const {
    return [tile, tile_side = tile_side_, patch_side = patch_side_, normaliser = normaliser_] {
      return cut_patches(tile, tile_side, patch_side, normaliser);
    };
  }

  int edge_;
  int tile_side_;
  int patch_side_;
  int tile_tokens_ = 0;
  bool splits_;
  Filter filter_;
  Normaliser normaliser_;
};

}  // namespace

std::unique_ptr<VisionFamily> load_smolvlm(const ModelFiles& files, const Settings& model) {
  return std::make_unique<SmolVlm>(read_image_settings(files), model);
}

}  // namespace foveal
