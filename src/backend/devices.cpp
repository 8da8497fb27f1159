#include "backend/devices.h"

#include "backend/cpu/cpu_backend.h"
#include "backend/cpu/dispatch.h"
#include "backend/reference/reference_backend.h"

namespace foveal {

std::unique_ptr<Backend> make_backend(Device device, Precision precision, int threads) {
  if (device == Device::kReference) return std::make_unique<ReferenceBackend>(threads);
  return std::make_unique<cpu::CpuBackend>(cpu::choose_instruction_set(), precision, threads);
}

double bytes_per_weight(Device device, Precision precision, WeightRole role) {
  // The reference reads the mapped checkpoint, which is 16-bit as published.
  return device == Device::kReference ? 2 : cpu::CpuBackend::bytes_per_weight(precision, role);
}

std::int64_t kv_bytes(Device device, const KvShape& shape) {
  if (device == Device::kCpu) return cpu::CpuBackend::kv_bytes(shape);
  return std::int64_t{2 * sizeof(float)} * shape.layers * shape.heads * shape.head_size * shape.slots;
}

}  // namespace foveal
