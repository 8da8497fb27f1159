#pragma once

#include <memory>

#include "backend/backend.h"
#include "parallel/communicator.h"

namespace foveal {

/// The same ranks, for tensors on their CUDA backends. Every rank must call it, and both must outlive the result.
std::unique_ptr<Communicator> join_gpus(Backend& backend, Communicator& hosts);

}  // namespace foveal
