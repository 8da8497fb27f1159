#include "base/sound_windows.h"

#include <algorithm>

#include "base/units.h"

namespace foveal {

int SoundWindows::tokens_of(int frames) const {
  return frames / chunk_frames_ * ceil_div(chunk_frames_, kFramesPerSoundToken) +
         ceil_div(frames % chunk_frames_, kFramesPerSoundToken);
}

MelFrames SoundWindows::cut(std::span<const float> mel, int bins, int window) const {
  const std::ptrdiff_t all = std::ssize(mel) / bins;
  const std::ptrdiff_t first = std::ptrdiff_t{window} * window_frames_;
  const std::ptrdiff_t frames = std::min<std::ptrdiff_t>(window_frames_, all - first);
  // The reference pads a short last chunk to the length of the longest, which changes its last token.
  const std::ptrdiff_t longest = pads_lone_chunk_ ? chunk_frames_ : std::min<std::ptrdiff_t>(chunk_frames_, all);
  const std::ptrdiff_t padded = round_up(frames, longest);
  MelFrames cut{.bins = bins, .values = std::vector<float>(padded * bins)};
  std::copy_n(mel.begin() + first * bins, frames * bins, cut.values.begin());
  return cut;
}

}  // namespace foveal
