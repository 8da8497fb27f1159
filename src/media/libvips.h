#pragma once

#include <mutex>

namespace foveal {

/// Starts libvips if need be. It keeps one log of errors for all threads, so they take turns with it.
[[nodiscard]] std::unique_lock<std::mutex> use_libvips();

/// Turns off the decoders that libvips does not trust with strangers' files. Of those, foveal uses BMP's and
/// JPEG 2000's.
void block_untrusted_decoders();

/// For a decoder of those that foveal calls without libvips.
bool untrusted_decoders_are_blocked();

}  // namespace foveal
