#pragma once

#include "media/recording/recording.h"

namespace foveal {

/// The mean of the track's channels at `rate` samples a second: `seconds` of them from `start` on, or fewer if the
/// track ends. `start` counts from the track's first sample, and before that there is silence.
std::vector<float> read_samples(const Recording& recording, const SoundTrack& track, int rate, double start,
                                double seconds, const DecodeReport& report);

}  // namespace foveal
