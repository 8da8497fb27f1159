#pragma once

#include <span>
#include <variant>
#include <vector>

#include "base/patches.h"

namespace foveal {

/// Some seconds of sound, as the audio encoder reads them: the levels of each frame's mel bins, frame after frame.
struct MelFrames {
  int bins = 0;
  std::vector<float> values;

  int count() const { return static_cast<int>(values.size()) / bins; }
};

/// The encoder's convolutions leave one token of this many frames.
inline constexpr int kFramesPerSoundToken = 8;

using EncoderInput = std::variant<Patches, MelFrames>;

inline std::span<const float> values_of(const EncoderInput& input) {
  return std::visit([](const auto& either) { return std::span<const float>(either.values); }, input);
}

}  // namespace foveal
