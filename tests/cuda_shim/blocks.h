#pragma once

#include <cuda_runtime.h>

namespace shim {

/// Runs `thread` for every thread of the grid. Grids from several host threads take turns.
void run_grid(dim3 grid, unsigned threads, const std::function<void()>& thread);

}  // namespace shim
