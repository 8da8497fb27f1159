#pragma once

#include <memory>

#include "parallel/communicator.h"

namespace foveal {

/// Joins the processes that `mpirun` started. It loads MPI's library, which nothing else needs.
std::unique_ptr<Communicator> join_mpi();

}  // namespace foveal
