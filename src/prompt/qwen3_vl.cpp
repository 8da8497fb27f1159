// Qwen3-VL sees an image whole, at about its own size: one token for each block of 2x2 patches.

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "prompt/family.h"
#include "prompt/pixels.h"

namespace foveal {
namespace {

constexpr int kMaxAspectRatio = 200;

struct PatchShape {
  int side = 0;
  int merge = 0;
  int frames = 0;
};

/// Blocks lie in raster order, and so do the patches of a block. A still fills every frame of a patch.
Patches cut_patches(const Image& image, PatchShape shape, const Normaliser& normaliser) {
  Patches patches{image.size().height / shape.side, image.size().width / shape.side};
  patches.values.resize(image.bytes() * shape.frames);
  float* out = patches.values.data();
  const int block_patches = shape.merge * shape.merge;
  const int block_columns = patches.grid_columns / shape.merge;
  for (int index = 0; index < patches.count(); ++index) {
    const int block = index / block_patches;
    const int within = index % block_patches;
    const int top = (block / block_columns * shape.merge + within / shape.merge) * shape.side;
    const int left = (block % block_columns * shape.merge + within % shape.merge) * shape.side;
    for (int plane = 0; plane < Image::kChannels * shape.frames; ++plane) {
      out = normaliser.write_square(image, plane / shape.frames, left, top, shape.side, out);
    }
  }
  return patches;
}

/// The tower's weights fix the shape, so a processor that says otherwise is at fault.
int read_shape(const Settings& processor, std::string_view key, const Settings& tower, std::string_view tower_key) {
  const int value = tower.count(tower_key, 64);
  if (processor.get(key, value) != value) processor.refuse_field(key, fmt::format("{}, as in config.json", value));
  return value;
}

int read_area(const Settings& processor, std::string_view old_key, std::string_view key) {
  constexpr int kMost = 1 << 30;
  return processor.has(old_key) ? processor.count(old_key, kMost) : processor.section("size").count(key, kMost);
}

class Qwen3Vl final : public VisionFamily {
 public:
  Qwen3Vl(const Settings& processor, const Settings& tower)
      : shape_{read_shape(processor, "patch_size", tower, "patch_size"),
               read_shape(processor, "merge_size", tower, "spatial_merge_size"),
               read_shape(processor, "temporal_patch_size", tower, "temporal_patch_size")},
        unit_(shape_.side * shape_.merge),
        min_pixels_(read_area(processor, "min_pixels", "shortest_edge")),
        max_pixels_(read_area(processor, "max_pixels", "longest_edge")),
        filter_(read_filter(processor, Filter::kBicubic)),
        normaliser_(processor) {}

  std::string_view placeholder() const override { return "<|image_pad|>"; }
  std::string_view marker() const override { return "<|vision_start|><|image_pad|><|vision_end|>"; }

  ImageLayout lay_out(std::string_view name, Size source, int max_tokens) const override {
    if (std::max(source.width, source.height) > kMaxAspectRatio * std::min(source.width, source.height)) {
      refuse("{} is {}x{}, but this model takes no image more than {} times as long as it is wide; crop or pad it",
             name, source.width, source.height, kMaxAspectRatio);
    }
    Size grid = reference_grid(source);
    if (max_tokens > 0 && grid.area() > max_tokens) grid = bounded_grid(source, max_tokens);
    const Size natural = nearest_grid(source);
    return {.size = {grid.width * unit_, grid.height * unit_},
            .text = std::string(placeholder()),
            .span_tokens = static_cast<int>(grid.area()),
            .grid_columns = grid.width,
            .shrunk = grid.width < natural.width || grid.height < natural.height};
  }

  std::vector<std::function<Patches()>> prepare(const Image& source, const ImageLayout& layout) const override {
    auto image = std::make_shared<const Image>(resize(source, layout.size, filter_));
    return {[image, shape = shape_, normaliser = normaliser_] { return cut_patches(*image, shape, normaliser); }};
  }

 private:
  // Grids count tokens. Their arithmetic keeps the order of the reference's, so that it rounds alike.

  /// Ties go to the even number.
  Size nearest_grid(Size source) const {
    const auto units = [&](double side) { return static_cast<int>(std::nearbyint(side / unit_)); };
    return {units(source.width), units(source.height)};
  }

  Size grid_under(Size source, double pixels) const {
    const double factor = std::sqrt(static_cast<double>(source.area()) / pixels);
    const auto units = [&](double side) { return std::max(1, static_cast<int>(side / factor / unit_)); };
    return {units(source.width), units(source.height)};
  }

  Size grid_over(Size source, double pixels) const {
    const double factor = std::sqrt(pixels / static_cast<double>(source.area()));
    const auto units = [&](double side) { return static_cast<int>(std::ceil(side * factor / unit_)); };
    return {units(source.width), units(source.height)};
  }

  Size reference_grid(Size source) const {
    const Size nearest = nearest_grid(source);
    const std::int64_t pixels = nearest.area() * unit_ * unit_;
    if (pixels > max_pixels_) return grid_under(source, max_pixels_);
    return pixels < min_pixels_ ? grid_over(source, min_pixels_) : nearest;
  }

  /// A thin image keeps one token across, which alone would let its length pass the bound.
  Size bounded_grid(Size source, int max_tokens) const {
    const Size grid = grid_under(source, static_cast<double>(max_tokens) * unit_ * unit_);
    return {std::min(grid.width, max_tokens), std::min(grid.height, max_tokens)};
  }

  PatchShape shape_;
  int unit_;
  int min_pixels_;
  int max_pixels_;
  Filter filter_;
  Normaliser normaliser_;
};

}  // namespace

std::unique_ptr<VisionFamily> load_qwen3_vl(const std::filesystem::path& folder, const Settings& config) {
  return std::make_unique<Qwen3Vl>(read_image_settings(folder), config.section("vision_config"));
}

}  // namespace foveal
