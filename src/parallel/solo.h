#pragma once

#include "parallel/communicator.h"

namespace foveal {

/// The communicator of a rank that works alone. It has no state, so any thread may use it.
Communicator& solo();

}  // namespace foveal
