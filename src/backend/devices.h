#pragma once

#include <cstdint>
#include <memory>

#include "backend/backend.h"
#include "foveal/options.h"

namespace foveal {

std::unique_ptr<Backend> make_backend(Device device, Precision precision, int threads);

// What a backend will need, known before there is one.
double bytes_per_weight(Device device, Precision precision, WeightRole role);
std::int64_t kv_bytes(Device device, const KvShape& shape);

}  // namespace foveal
