#pragma once

namespace foveal {

/// Loads the module that holds backend/cuda and parallel/nccl, and gives one of its functions, or null.
void* find_in_cuda_module(const char* name);

}  // namespace foveal
