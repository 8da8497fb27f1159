#pragma once

#include <span>
#include <vector>

namespace foveal {

/// A physical core.
struct Core {
  std::vector<int> cpus;        ///< Its hardware threads, as the system numbers them.
  int speed = 1;                ///< Only its ratio to another core's means anything.
  bool has_far_memory = false;  ///< Some NUMA node is further from it than its own.
};

/// All of the machine's, node by node.
std::vector<Core> read_cores();

/// Those within this thread's affinity mask.
std::vector<Core> allowed_cores();

/// How many of those the cgroups' quotas leave time for.
int usable_cores();

/// The cores that one of several ranks has to itself. There are none unless the ranks fill the machine, since two
/// programs that each took a part of it would pick the same part.
std::vector<Core> cores_of_rank(std::span<const Core> cores, int threads, int rank, int ranks);

}  // namespace foveal
