// What backend/cuda_module.cpp looks up.

#include "backend/cuda/cuda_backend.h"

namespace foveal::cuda {
namespace {

constexpr int kLeastArchitecture = 8;

void select_device(int device) {
  int driver = 0;
  check(cudaDriverGetVersion(&driver));
  if (driver == 0) fail("`device=cuda` needs NVIDIA's driver, which is not installed; install it, or use `device=cpu`");
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaErrorInsufficientDriver) {
    fail("NVIDIA's driver is for CUDA {}, and foveal was built with {}; update the driver", driver / 1000,
         CUDART_VERSION / 1000);
  }
  if (status == cudaErrorNoDevice) fail("`device=cuda` finds no GPU; check CUDA_VISIBLE_DEVICES, or use `device=cpu`");
  check(status);
  if (device >= count) fail("each rank needs a GPU of its own, and there are {}; lower `tensor_parallel`", count);
  int architecture = 0;
  check(cudaDeviceGetAttribute(&architecture, cudaDevAttrComputeCapabilityMajor, device));
  if (architecture < kLeastArchitecture) {
    fail("GPU {} has compute capability {}, and foveal needs {} or later; use `device=cpu`", device, architecture,
         kLeastArchitecture);
  }
  int has_pools = 0;
  check(cudaDeviceGetAttribute(&has_pools, cudaDevAttrMemoryPoolsSupported, device));
  if (has_pools == 0) {
    fail("GPU {} has no memory pools, which foveal needs and some virtual GPUs lack; use `device=cpu`", device);
  }
  check(cudaSetDevice(device));
}

}  // namespace

extern "C" std::int64_t foveal_cuda_free_memory(int device) {
  select_device(device);
  std::size_t free = 0;
  std::size_t total = 0;
  check(cudaMemGetInfo(&free, &total));
  return static_cast<std::int64_t>(free);
}

extern "C" Backend* foveal_cuda_backend(int device, Precision precision, int threads) {
  select_device(device);
  return new CudaBackend(device, precision, threads);
}

}  // namespace foveal::cuda
