#pragma once

#include <memory>
#include <span>

#include "media/recording/timeline.h"

namespace foveal {

using Frames = std::vector<std::shared_ptr<const Image>>;

/// The frame at each of the `ticks`, which rise. Each is turned upright and goes through `shrink` as it arrives, so
/// that memory follows the frames that are kept and not the video's length.
Frames read_frames(const Recording& recording, const VideoTrack& track, const Timeline& timeline,
                   std::span<const std::int64_t> ticks, const std::function<Image(const Image&)>& shrink,
                   const DecodeReport& report);

}  // namespace foveal
