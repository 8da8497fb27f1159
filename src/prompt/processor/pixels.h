#pragma once

#include <array>

#include "base/model_files.h"
#include "base/settings.h"
#include "media/image.h"
#include "media/resize.h"

// What the families' image processors have in common.

namespace foveal {

/// From processor_config.json, where transformers 5 saves them, or else from preprocessor_config.json.
Settings read_image_settings(const ModelFiles& files);

/// Likewise, but from video_preprocessor_config.json if the model has that.
Settings read_video_settings(const ModelFiles& files);

Filter read_filter(const Settings& settings, Filter fallback);

/// Turns 8-bit levels into the values that a tower reads.
class Normaliser {
 public:
  explicit Normaliser(const Settings& settings);

  /// Writes one channel of a square, row after row, and gives the end of what it wrote.
  float* write_square(const Image& image, int channel, int left, int top, int side, float* out) const;

 private:
  std::array<std::array<float, 256>, Image::kChannels> values_{};
};

}  // namespace foveal
