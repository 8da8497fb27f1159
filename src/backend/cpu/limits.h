#pragma once

#include "backend/cpu/kernels.h"
#include "foveal/profile.h"
#include "platform/topology.h"

namespace foveal::cpu {

/// The best of several tries at each limit. It takes about two seconds and, for that time, 1 GB.
MachineLimits measure_limits(const Kernels& kernels, int threads, std::vector<Core> cores);

}  // namespace foveal::cpu
