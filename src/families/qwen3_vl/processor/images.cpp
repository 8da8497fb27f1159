// Qwen3-VL and Omni see an image whole, at about its own size.

#include "families/qwen3_vl/processor/patcher.h"
#include "families/qwen3_vl/processor/processor.h"

namespace foveal::qwen3_vl {
namespace {

class Qwen3Images final : public ImageProcessor {
 public:
  Qwen3Images(const Settings& processor, const Settings& tower)
      : patcher_(processor, tower), pixels_(PixelRange::read(processor)) {}

  std::string_view placeholder() const override { return "<|image_pad|>"; }
  std::string_view marker() const override { return "<|vision_start|><|image_pad|><|vision_end|>"; }

  ImageLayout lay_out(std::string_view name, Size source, const ImageBounds& bounds) const override {
    Qwen3Patcher::check_shape(name, source);
    PixelRange range = pixels_;
    if (bounds.min_pixels) range = {1.0 * *bounds.min_pixels, std::max<double>(range.most, *bounds.min_pixels)};
    if (bounds.max_pixels) range = {std::min<double>(range.least, *bounds.max_pixels), 1.0 * *bounds.max_pixels};
    const Size fitted =
        bounds.size_in_whole ? patcher_.covering_grid(*bounds.size_in_whole) : patcher_.fitted_grid(source, range);
    const Size grid = patcher_.bounded_grid(source, fitted, bounds.max_tokens);
    return {.size = patcher_.pixels_of(grid),
            .text = std::string(placeholder()),
            .span_tokens = static_cast<int>(grid.area()),
            .grid_columns = grid.width,
            .shrunk = patcher_.shrinks(source, grid)};
  }

  std::vector<Cutter> prepare(const Image& source, const ImageLayout& layout) const override {
    return {patcher_.cutter({std::make_shared<const Image>(patcher_.resize_to(source, layout.size))})};
  }

 private:
  Qwen3Patcher patcher_;
  PixelRange pixels_;
};

}  // namespace

std::unique_ptr<ImageProcessor> load_images(const ModelFiles& files, const Settings& config) {
  return std::make_unique<Qwen3Images>(with_image_defaults(read_image_settings(files)),
                                       config.section("vision_config"));
}

}  // namespace foveal::qwen3_vl
