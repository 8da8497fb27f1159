#pragma once

#include <span>

#include "base/encoder_input.h"

namespace foveal {

/// How an audio encoder divides a sound's mel frames.
class SoundWindows {
 public:
  SoundWindows() = default;
  /// A window is a whole number of chunks.
  SoundWindows(int chunk_frames, int window_frames) : chunk_frames_(chunk_frames), window_frames_(window_frames) {}

  /// A sound that is shorter than a chunk is then padded too.
  void pad_lone_chunk() { pads_lone_chunk_ = true; }

  int tokens_of(int frames) const;
  int window_tokens() const { return tokens_of(window_frames_); }
  double tokens_per_frame() const { return static_cast<double>(tokens_of(chunk_frames_)) / chunk_frames_; }

  MelFrames cut(std::span<const float> mel, int bins, int window) const;

 private:
  int chunk_frames_ = 1;   ///< The encoder's convolutions see so many at a time.
  int window_frames_ = 1;  ///< Its attention stays within so many.
  bool pads_lone_chunk_ = false;
};

}  // namespace foveal
