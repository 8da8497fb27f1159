// FOVEAL_SHIM_GPUS, FOVEAL_SHIM_MEGABYTES and FOVEAL_SHIM_POOLS set the machine that the shim claims to be.
// While the file that FOVEAL_SHIM_FAULT names exists, a kernel seems to have faulted.

#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <memory>
#include <new>
#include <vector>

#include "blocks.h"

struct ShimGraph {
  std::vector<std::function<void()>> launches;
};

struct ShimStream {
  int device;
  std::unique_ptr<ShimGraph> captured;
};

namespace {

constexpr std::align_val_t kDeviceAlignment{256};
thread_local int current_device = 0;
int graph_launches = 0;

int setting(const char* name, int otherwise) {
  const char* value = std::getenv(name);
  return value != nullptr ? static_cast<int>(std::strtol(value, nullptr, 10)) : otherwise;
}

void require_running(cudaStream_t stream) { shim::require(!stream->captured, "the shim captures only launches"); }

}  // namespace

extern "C" int foveal_shim_graph_launches() { return graph_launches; }

void shim::require(bool holds, const char* rule) {
  if (holds) return;
  std::fprintf(stderr, "a rule of CUDA is broken: %s\n", rule);
  std::abort();
}

void shim::enqueue(const cudaLaunchConfig_t& config, std::function<void()> thread) {
  const auto [grid, block, stream] = config;
  require(grid.x >= 1 && grid.x < 1U << 31 && grid.y >= 1 && grid.y <= 65535, "a grid is within the limits");
  require(block.x % 32 == 0 && block.x <= 1024 && block.y == 1, "a block is one row of whole warps");
  require(stream->device == current_device, "a launch is on the current device");
  auto launch = [config, work = std::move(thread)] { run_grid(config.gridDim, config.blockDim.x, work); };
  stream->captured ? void(stream->captured->launches.emplace_back(launch)) : launch();
}

const char* cudaGetErrorString(cudaError_t /*status*/) { return "an error of the shim"; }

cudaError_t cudaDriverGetVersion(int* version) {
  *version = CUDART_VERSION;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) {
  *count = setting("FOVEAL_SHIM_GPUS", 2);
  return *count > 0 ? cudaSuccess : cudaErrorNoDevice;
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int /*device*/) {
  *value = attribute == cudaDevAttrMemoryPoolsSupported ? setting("FOVEAL_SHIM_POOLS", 1) : 8;
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
  current_device = device;
  return cudaSuccess;
}

cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total) {
  *free = *total = std::size_t{1'000'000} * setting("FOVEAL_SHIM_MEGABYTES", 1600);
  return cudaSuccess;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned /*flags*/) {
  *stream = new ShimStream{current_device};
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  require_running(stream);
  const char* fault = std::getenv("FOVEAL_SHIM_FAULT");
  return fault != nullptr && std::filesystem::exists(fault) ? cudaErrorIllegalAddress : cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  delete stream;
  return cudaSuccess;
}

/// What is not yet written is NaN as a float or a bfloat16, and -1 as an index.
cudaError_t cudaMallocAsync(void** start, std::size_t bytes, cudaStream_t stream) {
  require_running(stream);
  *start = std::memset(operator new(bytes, kDeviceAlignment), 0xFF, bytes);
  return cudaSuccess;
}

cudaError_t cudaFreeAsync(void* start, cudaStream_t stream) {
  require_running(stream);
  operator delete(start, kDeviceAlignment);
  return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind, cudaStream_t stream) {
  return cudaMemcpy2DAsync(to, bytes, from, bytes, bytes, 1, kind, stream);
}

cudaError_t cudaMemcpy2DAsync(void* to, std::size_t to_pitch, const void* from, std::size_t from_pitch,
                              std::size_t row_bytes, std::size_t rows, cudaMemcpyKind /*kind*/, cudaStream_t stream) {
  require_running(stream);
  shim::require(row_bytes <= std::min(to_pitch, from_pitch), "a row is no wider than a pitch");
  for (std::size_t row = 0; row < rows; ++row) {
    std::memcpy(static_cast<char*>(to) + row * to_pitch, static_cast<const char*>(from) + row * from_pitch, row_bytes);
  }
  return cudaSuccess;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode /*mode*/) {
  require_running(stream);
  stream->captured = std::make_unique<ShimGraph>();
  return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  *graph = stream->captured.release();
  return cudaSuccess;
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* instance, cudaGraph_t graph, unsigned long long /*flags*/) {
  *instance = new ShimGraph(*graph);
  return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t instance, cudaStream_t stream) {
  require_running(stream);
  for (const auto& launch : instance->launches) launch();
  ++graph_launches;
  return cudaSuccess;
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  delete graph;
  return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t instance) { return cudaGraphDestroy(instance); }
