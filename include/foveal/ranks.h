#pragma once

#include <filesystem>

#include "foveal/options.h"

// Under Open MPI's `mpirun`, every process is one rank. Rank 0 makes the `Engine`, and the others call `serve_as_rank`.

namespace foveal {

/// What `mpirun` says of this process.
struct Launch {
  int rank = 0;
  int ranks = 1;
  int ranks_on_this_machine = 1;
  int rank_on_this_machine = 0;
};

Launch describe_launch();

/// Loads this rank's slice of the model, and computes with rank 0 until its engine is gone.
void serve_as_rank(const std::filesystem::path& folder, const EngineOptions& options);

}  // namespace foveal
