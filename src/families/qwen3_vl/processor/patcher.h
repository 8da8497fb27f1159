#pragma once

#include <string_view>

#include "media/recording/frames.h"
#include "prompt/processor/pixels.h"
#include "prompt/prompt.h"

namespace foveal::qwen3_vl {

struct PixelRange {
  /// From a processor's settings.
  static PixelRange read(const Settings& processor);

  double least = 0;
  double most = 0;
};

/// How Qwen3's towers see a picture or a few frames: whole, with one token for each block of 2x2 patches.
/// Grids count tokens. Their arithmetic keeps the order of the reference's, so that it rounds alike.
class Qwen3Patcher {
 public:
  Qwen3Patcher(const Settings& processor, const Settings& tower);

  /// So many frames share their patches.
  int group_frames() const { return frames_; }
  /// A token's side, in pixels.
  int unit() const { return side_ * merge_; }
  Size pixels_of(Size grid) const { return {grid.width * unit(), grid.height * unit()}; }

  /// Refuses a shape that is too thin.
  static void check_shape(std::string_view name, Size source);

  /// The nearest grid, scaled if its pixels are out of range. With `frames`, the range is for all of them together.
  Size fitted_grid(Size source, PixelRange range, int frames = 1) const;
  /// The smallest grid that has this many pixels each way.
  Size covering_grid(Size size) const;
  /// The grid, scaled down if it has more than `max_tokens`, unless that is 0.
  Size bounded_grid(Size source, Size grid, int max_tokens) const;
  /// By more than rounding.
  bool shrinks(Size source, Size grid) const;

  Image resize_to(const Image& source, Size size) const { return resize(source, size, filter_); }

  /// Takes up to `group_frames` resized frames. The last fills the places that are left.
  Cutter cutter(Frames group) const;

 private:
  Size nearest_grid(Size source) const;
  Size grid_under(Size source, double pixels, int frames) const;
  Size grid_over(Size source, double pixels, int frames) const;
  Patches cut(const Frames& group) const;

  int side_;
  int merge_;
  int frames_;
  Filter filter_;
  Normaliser normaliser_;
};

}  // namespace foveal::qwen3_vl
