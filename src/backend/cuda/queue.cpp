#include "backend/cuda/queue.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "base/units.h"

namespace foveal::cuda {
namespace {

constexpr std::size_t kLeastStagingBytes = 8 << 20;
/// Pieces start at multiples of this, so that a block table can grow for a while before it moves those after it.
constexpr std::size_t kStagingUnit = 1024;
constexpr std::size_t kLeastGraphLaunches = 16;

}  // namespace

void check(cudaError_t status) {
  if (status != cudaSuccess) fail("CUDA failed: {}; use `device=cpu`, and report this", cudaGetErrorString(status));
}

Queue::Queue(int device) : device_(device) {
  check(cudaSetDevice(device));
  check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking));
}

Queue::~Queue() {
  cudaSetDevice(device_);
  for (void* memory : dropped_) cudaFreeAsync(memory, stream_);
  if (staging_ != nullptr) cudaFreeAsync(staging_, stream_);
  cudaStreamSynchronize(stream_);
  if (graph_ != nullptr) cudaGraphExecDestroy(graph_);
  cudaStreamDestroy(stream_);
}

void Queue::check(cudaError_t status) {
  if (status != cudaSuccess && status != cudaErrorMemoryAllocation) fault_ = status;
  cuda::check(status);
}

void Queue::check_health() const {
  if (const cudaError_t fault = fault_; fault != cudaSuccess) {
    fail("the GPU has failed: {}; start foveal again, and report this", cudaGetErrorString(fault));
  }
}

void* Queue::allocate_on_stream(std::size_t bytes) {
  void* start = nullptr;
  check_health();
  check(cudaSetDevice(device_));
  const cudaError_t status = cudaMallocAsync(&start, std::max<std::size_t>(bytes, 1), stream_);
  if (status == cudaErrorMemoryAllocation) {
    fail("out of GPU memory: cannot allocate {} more; lower `context` or `precision`",
         format_bytes(static_cast<std::int64_t>(bytes)));
  }
  check(status);
  return start;
}

Memory Queue::allocate(std::size_t bytes) {
  return {static_cast<std::byte*>(allocate_on_stream(bytes)), [queue = shared_from_this()](std::byte* start) {
            const std::scoped_lock lock(queue->mutex_);
            queue->dropped_.push_back(start);
          }};
}

std::byte* Queue::stage_bytes(std::span<const std::byte> bytes) {
  check_health();
  // Every layer stages the same slots and block tables.
  for (const auto& [offset, size] : pieces_ | std::views::reverse | std::views::take(2)) {
    if (std::ranges::equal(bytes, std::span(staged_).subspan(offset, size))) {
      return static_cast<std::byte*>(staging_) + offset;
    }
  }
  if (round_up(staged_.size(), kStagingUnit) + bytes.size() > staging_bytes_) flush();
  if (bytes.size() > staging_bytes_) {
    if (staging_ != nullptr) check(cudaFreeAsync(std::exchange(staging_, nullptr), stream_));
    staging_bytes_ = 0;
    staging_ = allocate_on_stream(std::max(kLeastStagingBytes, bytes.size()));
    staging_bytes_ = std::max(kLeastStagingBytes, bytes.size());
  }
  const std::size_t offset = round_up(staged_.size(), kStagingUnit);
  staged_.resize(offset);
  staged_.insert(staged_.end(), bytes.begin(), bytes.end());
  pieces_.emplace_back(offset, bytes.size());
  return static_cast<std::byte*>(staging_) + offset;
}

cudaError_t Queue::start_each(const std::vector<Launch>& launches) {
  for (const Launch& launch : launches) {
    const cudaError_t status = std::visit([&](const auto& job) { return start(job, stream_); }, launch);
    if (status != cudaSuccess) return status;
  }
  return cudaSuccess;
}

void Queue::capture(const std::vector<Launch>& launches) {
  captured_.clear();
  if (graph_ != nullptr) check(cudaGraphExecDestroy(std::exchange(graph_, nullptr)));
  cudaGraph_t recorded = nullptr;
  check(cudaStreamBeginCapture(stream_, cudaStreamCaptureModeThreadLocal));
  const cudaError_t started = start_each(launches);
  check(cudaStreamEndCapture(stream_, &recorded));
  const std::unique_ptr<std::remove_pointer_t<cudaGraph_t>, decltype(&cudaGraphDestroy)> owner(recorded,
                                                                                               cudaGraphDestroy);
  check(started);
  check(cudaGraphInstantiateWithFlags(&graph_, recorded, 0));
  captured_ = launches;
}

cudaStream_t Queue::flush() {
  std::vector<Launch> launches = std::exchange(waiting_, {});  // After a failure, none may run with later values.
  check_health();
  check(cudaSetDevice(device_));
  // From pageable memory, the call returns only once it has read it. CUDA may wait for the stream first.
  if (!staged_.empty())
    check(cudaMemcpyAsync(staging_, staged_.data(), staged_.size(), cudaMemcpyHostToDevice, stream_));
  staged_.clear();
  pieces_.clear();

  const bool is_long = launches.size() >= kLeastGraphLaunches;
  if (is_long && launches == last_ && launches != captured_) capture(launches);
  check(is_long && launches == captured_ ? cudaGraphLaunch(graph_, stream_) : start_each(launches));
  if (is_long) last_ = std::move(launches);

  const std::scoped_lock lock(mutex_);
  for (; !dropped_.empty(); dropped_.pop_back()) check(cudaFreeAsync(dropped_.back(), stream_));
  return stream_;
}

}  // namespace foveal::cuda
