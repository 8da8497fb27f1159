#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/model_files.h"
#include "base/settings.h"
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
};

/// What the processor of one family of vision models does with an image. Safe from several threads.
class VisionFamily {
 public:
  virtual ~VisionFamily() = default;

  /// The token that stands for an image, and then for each of its embeddings.
  virtual std::string_view placeholder() const = 0;

  /// What the chat template writes for an image.
  virtual std::string_view marker() const = 0;

  /// `name` is for refusals.
  virtual ImageLayout lay_out(std::string_view name, Size source, const ImageBounds& bounds) const = 0;

  /// Resizes the image, and gives for each span a function that owns the result and cuts patches from it.
  virtual std::vector<Cutter> prepare(const Image& source, const ImageLayout& layout) const = 0;
};

/// `model` is config.json, or the section of it that has `vision_config`.
std::unique_ptr<VisionFamily> load_qwen3_images(const ModelFiles& files, const Settings& model);
std::unique_ptr<VisionFamily> load_smolvlm(const ModelFiles& files, const Settings& model);

}  // namespace foveal
