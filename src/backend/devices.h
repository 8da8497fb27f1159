#pragma once

#include <cstdint>
#include <memory>

#include "backend/backend.h"
#include "foveal/options.h"

namespace foveal {

/// `gpu` is the number of one, among those that CUDA shows.
std::unique_ptr<Backend> make_backend(Device device, Precision precision, int threads, int gpu = 0,
                                      std::vector<Core> cores = {});

/// For weights, caches and activations. Throws, naming what is missing, if there is no such GPU.
std::int64_t available_gpu_memory(int gpu);

// What a backend will need, known before there is one.
double bytes_per_weight(Device device, Precision precision, WeightRole role,
                        const std::optional<GroupFormat>& stored = {});
std::int64_t kv_bytes(Device device, const KvShape& shape);

}  // namespace foveal
