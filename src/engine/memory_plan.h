#pragma once

#include <cstdint>

#include "foveal/options.h"
#include "models/config.h"

namespace foveal {

std::int64_t weight_bytes(const ModelConfig& config, Device device, Precision precision);
std::int64_t kv_bytes_per_token(const ModelConfig& config, Device device);

/// What is available. Under `mpirun`, every rank is taken to have as much as those on this machine.
std::int64_t memory_of_all_ranks(const EngineOptions& options);

/// Gives the context that the options mean with this much memory. Throws, naming what would fit, if there is too
/// little.
int fit_context(const ModelConfig& config, const EngineOptions& options, std::int64_t available_bytes);

}  // namespace foveal
