#pragma once

#include "foveal/options.h"
#include "nn/decoder_config.h"
#include "platform/topology.h"

namespace foveal {

/// Whether the ranks are `mpirun`'s processes, and not threads.
bool uses_mpi(const EngineOptions& options);

/// The threads of each rank in this process. Refuses a number of ranks or threads that cannot be.
int threads_per_rank(const DecoderConfig& decoder, const EngineOptions& options);

/// The cores that a rank's threads are pinned to, or none.
std::vector<Core> own_cores(const EngineOptions& options, int threads, int rank);

/// Its share of the machine's, if `mpirun` has started others there that each run a whole model.
int cores_of_this_process();

}  // namespace foveal
