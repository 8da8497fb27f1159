#pragma once

#include <memory>
#include <string_view>

#include "prompt/processor/pixels.h"
#include "prompt/prompt.h"

namespace foveal::idefics3 {

inline constexpr std::string_view kPlaceholder = "<image>";
/// A tile that shows a whole picture or frame.
inline constexpr std::string_view kOverview = "<fake_token_around_image><global-img><image><fake_token_around_image>";

/// The reference's own ceiling on a picture's side, whatever the settings say.
inline constexpr int kMaxEdge = 4096;
/// The default of `size.longest_edge`.
inline constexpr int kUsualEdge = 1456;

/// Scales the longer side to `edge`, and rounds the other up to a multiple of `unit`.
Size scale_to_edge(Size size, int edge, int unit);

/// How the tower sees anything: as square tiles of one size, each with a fixed number of tokens.
class Tiler {
 public:
  Tiler(const Settings& processor, const Settings& config);

  int side() const { return side_; }
  /// Of one tile's tokens.
  Size grid() const { return grid_; }
  int tokens() const { return static_cast<int>(grid_.area()); }

  Image resize_to(const Image& source, Size size) const { return resize(source, size, filter_); }
  /// Like the reference, this resamples twice: to `edge` with the proportions kept, and then to `size`.
  Image stretch(const Image& source, int edge, Size size) const;
  Cutter cutter(std::shared_ptr<const Image> image, int left = 0, int top = 0) const;

 private:
  Patches cut(const Image& image, int left, int top) const;

  int side_;
  int patch_side_;
  Size grid_;
  Filter filter_;
  Normaliser normaliser_;
};

}  // namespace foveal::idefics3
