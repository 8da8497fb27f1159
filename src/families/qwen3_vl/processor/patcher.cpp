#include "families/qwen3_vl/processor/patcher.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/units.h"
#include "platform/helper_pool.h"

namespace foveal::qwen3_vl {
namespace {

constexpr int kMaxAspectRatio = 200;

/// The tower's weights fix the shape, so a processor that says otherwise is at fault.
int read_shape(const Settings& processor, std::string_view key, const Settings& tower, std::string_view tower_key) {
  const int value = tower.count(tower_key, 64);
  if (processor.get(key, value) != value) processor.refuse_field(key, fmt::format("{}, as in config.json", value));
  return value;
}

double read_area(const Settings& processor, std::string_view old_key, std::string_view key) {
  constexpr int kMost = std::numeric_limits<int>::max();
  return processor.has(old_key) ? processor.count(old_key, kMost) : processor.section("size").count(key, kMost);
}

}  // namespace

PixelRange PixelRange::read(const Settings& processor) {
  return {read_area(processor, "min_pixels", "shortest_edge"), read_area(processor, "max_pixels", "longest_edge")};
}

Qwen3Patcher::Qwen3Patcher(const Settings& processor, const Settings& tower)
    : side_(read_shape(processor, "patch_size", tower, "patch_size")),
      merge_(read_shape(processor, "merge_size", tower, "spatial_merge_size")),
      frames_(read_shape(processor, "temporal_patch_size", tower, "temporal_patch_size")),
      filter_(read_filter(processor, Filter::kBicubic)),
      normaliser_(processor) {}

void Qwen3Patcher::check_shape(std::string_view name, Size source) {
  if (std::max(source.width, source.height) <= kMaxAspectRatio * std::min(source.width, source.height)) return;
  refuse("{} is {}x{}, but this model takes no image more than {} times as long as it is wide; crop or pad it", name,
         source.width, source.height, kMaxAspectRatio);
}

/// Ties go to the even number.
Size Qwen3Patcher::nearest_grid(Size source) const {
  const auto units = [&](double side) { return static_cast<int>(std::nearbyint(side / unit())); };
  return {units(source.width), units(source.height)};
}

Size Qwen3Patcher::covering_grid(Size size) const {
  return {ceil_div(size.width, unit()), ceil_div(size.height, unit())};
}

Size Qwen3Patcher::grid_under(Size source, double pixels, int frames) const {
  const double factor = std::sqrt(static_cast<double>(frames * source.area()) / pixels);
  const auto units = [&](double side) { return std::max(1, static_cast<int>(side / factor / unit())); };
  return {units(source.width), units(source.height)};
}

Size Qwen3Patcher::grid_over(Size source, double pixels, int frames) const {
  const double factor = std::sqrt(pixels / static_cast<double>(frames * source.area()));
  const auto units = [&](double side) { return static_cast<int>(std::ceil(side * factor / unit())); };
  return {units(source.width), units(source.height)};
}

Size Qwen3Patcher::fitted_grid(Size source, PixelRange range, int frames) const {
  const Size nearest = nearest_grid(source);
  const double whole_groups = frames == 1 ? 1 : std::nearbyint(static_cast<double>(frames) / frames_) * frames_;
  const double pixels = whole_groups * static_cast<double>(pixels_of(nearest).area());
  if (pixels > range.most) return grid_under(source, range.most, frames);
  return pixels < range.least ? grid_over(source, range.least, frames) : nearest;
}

Size Qwen3Patcher::bounded_grid(Size source, Size grid, int max_tokens) const {
  if (max_tokens == 0 || grid.area() <= max_tokens) return grid;
  // A thin image keeps one token across, which alone would let its length pass the bound.
  const Size under = grid_under(source, static_cast<double>(max_tokens) * unit() * unit(), 1);
  return {std::min(under.width, max_tokens), std::min(under.height, max_tokens)};
}

bool Qwen3Patcher::shrinks(Size source, Size grid) const {
  const Size natural = nearest_grid(source);
  return grid.width < natural.width || grid.height < natural.height;
}

Cutter Qwen3Patcher::cutter(Frames group) const {
  return [patcher = *this, group = std::move(group)] { return patcher.cut(group); };
}

/// Blocks lie in raster order, and so do the patches of a block.
Patches Qwen3Patcher::cut(const Frames& group) const {
  const Image& first = *group.front();
  Patches patches{first.size().height / side_, first.size().width / side_};
  patches.values.resize(first.bytes() * frames_);
  const int block_patches = merge_ * merge_;
  const int block_columns = patches.grid_columns / merge_;
  const std::size_t block_values = patches.values.size() / patches.count() * block_patches;
  share_out(patches.count() / block_patches, [&](int block) {
    float* out = &patches.values[block * block_values];
    for (int within = 0; within < block_patches; ++within) {
      const int top = (block / block_columns * merge_ + within / merge_) * side_;
      const int left = (block % block_columns * merge_ + within % merge_) * side_;
      for (int plane = 0; plane < Image::kChannels * frames_; ++plane) {
        const Image& frame = *group[std::min<std::size_t>(plane % frames_, group.size() - 1)];
        out = normaliser_.write_square(frame, plane / frames_, left, top, side_, out);
      }
    }
  });
  return patches;
}

}  // namespace foveal::qwen3_vl
