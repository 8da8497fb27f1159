#pragma once

#include <memory>

#include "parallel/communicator.h"

namespace foveal {

/// A communicator for each of `ranks` threads of this process, whose tensors lie in ordinary memory.
std::vector<std::unique_ptr<Communicator>> make_thread_ranks(int ranks);

}  // namespace foveal
