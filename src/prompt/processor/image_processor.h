#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "prompt/prompt.h"

namespace foveal {

/// How an image will be shown to the model. It follows from the image's size, so it is known before decoding.
struct ImageLayout {
  Size size;         ///< After resizing.
  std::string text;  ///< Takes the place of the image's placeholder, and holds one placeholder for each span.
  int spans = 1;
  int span_tokens = 0;
  int grid_columns = 0;  ///< Of a span's tokens, where RoPE sees them as a grid. 0 where it sees them as text.
  bool shrunk = false;   ///< By more than rounding.

  int tokens() const { return spans * span_tokens; }
};

/// What a request asks of an image's size.
struct ImageBounds {
  int max_tokens = 0;  ///< 0 for the model's own limit.
  std::optional<int> min_pixels;
  std::optional<int> max_pixels;
  /// For a part of an image: its size where the whole was laid out. It keeps about that scale, and is not blown up.
  std::optional<Size> size_in_whole;
};

/// What a family's processor does with an image. Safe from several threads.
class ImageProcessor {
 public:
  virtual ~ImageProcessor() = default;

  /// The token that stands for an image, and then for each of its embeddings.
  virtual std::string_view placeholder() const = 0;

  /// What the chat template writes for an image.
  virtual std::string_view marker() const = 0;

  /// `name` is for refusals.
  virtual ImageLayout lay_out(std::string_view name, Size source, const ImageBounds& bounds) const = 0;

  /// Resizes the image, and gives for each span a function that owns the result and cuts patches from it.
  virtual std::vector<Cutter> prepare(const Image& source, const ImageLayout& layout) const = 0;
};

}  // namespace foveal
