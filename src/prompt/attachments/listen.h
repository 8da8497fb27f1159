#pragma once

#include <optional>

#include "prompt/attachments/attachment.h"

namespace foveal {

/// The track's sound between `start` and `end`, which count from `origin` on the file's clock. Empty if there is too
/// little to hear. Refuses more than the context has room for. Only decoding tells a sound's length.
std::optional<Sound> listen(const Recording& recording, const SoundTrack& track, double origin, const Attaching& to);

}  // namespace foveal
