#include "backend/devices.h"

#include "backend/cpu/cpu_backend.h"
#include "backend/cpu/dispatch.h"
#include "backend/cpu/formats.h"
#include "backend/cuda/formats.h"
#include "backend/cuda_module.h"
#include "backend/reference/reference_backend.h"

namespace foveal {

std::unique_ptr<Backend> make_backend(Device device, Precision precision, int threads, int gpu,
                                      std::vector<Core> cores) {
  if (device == Device::kCuda) {
    const auto make = reinterpret_cast<Backend* (*)(int, Precision, int)>(find_in_cuda_module("foveal_cuda_backend"));
    return std::unique_ptr<Backend>(make(gpu, precision, threads));
  }
  if (device == Device::kReference) return std::make_unique<ReferenceBackend>(threads);
  return std::make_unique<cpu::CpuBackend>(cpu::choose_instruction_set(), precision, threads, std::move(cores));
}

std::int64_t available_gpu_memory(int gpu) {
  constexpr std::int64_t kWorkspaceBytes = 1'000'000'000;  // The backend's own, cuBLAS's and NCCL's.
  const auto measure = reinterpret_cast<std::int64_t (*)(int)>(find_in_cuda_module("foveal_cuda_free_memory"));
  return std::max<std::int64_t>(0, measure(gpu) - kWorkspaceBytes);
}

double bytes_per_weight(Device device, Precision precision, WeightRole role, const std::optional<GroupFormat>& stored) {
  if (device == Device::kCuda) return cuda::bytes_per_weight(cuda::format_of(precision, role));
  const bool is_kept =
      stored && cpu::keeps_groups(precision, role) && cpu::find_grouped(cpu::kPortableKernels, *stored) != nullptr;
  if (stored && (device == Device::kReference || is_kept)) return stored->bytes_per_weight();
  // The reference reads the mapped checkpoint, which is 16-bit as published.
  return device == Device::kReference ? 2 : cpu::CpuBackend::bytes_per_weight(precision, role);
}

std::int64_t kv_bytes(Device device, const KvShape& shape) {
  if (device == Device::kCuda) return cuda::kv_bytes(shape);
  if (device == Device::kCpu) return cpu::CpuBackend::kv_bytes(shape);
  return std::int64_t{2 * sizeof(float)} * shape.layers * shape.heads * shape.head_size * shape.slots;
}

}  // namespace foveal
