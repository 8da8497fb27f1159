#pragma once

#include <span>

#include "base/encoder_input.h"
#include "base/settings.h"

namespace foveal {

/// How Omni's audio encoder divides a sound's mel frames.
class SoundWindows {
 public:
  explicit SoundWindows(const Settings& encoder);

  int tokens_of(int frames) const;
  int window_tokens() const { return tokens_of(window_frames_); }
  double tokens_per_frame() const { return static_cast<double>(tokens_of(chunk_frames_)) / chunk_frames_; }

  MelFrames cut(std::span<const float> mel, int bins, int window) const;

 private:
  int chunk_frames_;   ///< The encoder's convolutions see so many at a time.
  int window_frames_;  ///< Its attention stays within so many.
};

}  // namespace foveal
