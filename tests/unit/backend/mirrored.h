#pragma once

#include "backend/backend.h"

namespace foveal {

/// Lets a device's backend take tensors in the host's memory. Each operation copies them there and back, with the gaps
/// between their rows.
std::unique_ptr<Backend> mirrored(std::unique_ptr<Backend> device);

}  // namespace foveal
