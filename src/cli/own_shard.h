#pragma once

#include "cli/arguments.h"

namespace foveal {

/// For `--shard auto`. It takes this process's part from Slurm or `mpirun`, gives it an output of its own, and has it
/// run the whole model on its share of the machine.
void take_own_shard(Arguments& arguments);

}  // namespace foveal
