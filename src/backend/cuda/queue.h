#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "backend/cuda/launches.h"
#include "base/tensor.h"
#include "platform/memory.h"

namespace foveal::cuda {

/// Throws for any status but success.
void check(cudaError_t status);

inline View view_of(Tensor tensor) { return {tensor.data, tensor.rows, tensor.columns, tensor.stride}; }

/// One device's work, in order. Launches wait until a result is needed, and a list of them that comes again, as in
/// decoding, is replayed as a CUDA graph. What differs from step to step is staged, at the same addresses each time.
class Queue : public std::enable_shared_from_this<Queue> {
 public:
  explicit Queue(int device);
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;
  ~Queue();

  /// Any thread may drop it. It is freed after the launches so far.
  Memory allocate(std::size_t bytes);

  /// Gives the place of a copy of the values, for the launches that are added before the next call.
  template <class T>
  T* stage(std::span<const T> values) {
    return reinterpret_cast<T*>(stage_bytes(std::as_bytes(values)));
  }

  void add(const Launch& launch) { waiting_.push_back(launch); }

  /// Starts all that waits, and gives the stream for other work to follow on.
  cudaStream_t flush();

  /// Throws for any status but success. After a kernel's fault CUDA fails every call until the process ends, and after
  /// other faults the caches cannot be trusted. So the queue fails from then on, unless memory was merely short.
  void check(cudaError_t status);
  /// Throws if it has failed so. Safe from any thread.
  void check_health() const;

 private:
  std::byte* stage_bytes(std::span<const std::byte> bytes);
  void* allocate_on_stream(std::size_t bytes);
  cudaError_t start_each(const std::vector<Launch>& launches);
  void capture(const std::vector<Launch>& launches);

  int device_;
  cudaStream_t stream_ = nullptr;
  std::vector<Launch> waiting_;
  std::vector<Launch> last_;
  std::vector<Launch> captured_;
  cudaGraphExec_t graph_ = nullptr;

  std::vector<std::byte> staged_;
  std::vector<std::pair<std::size_t, std::size_t>> pieces_;  ///< Their offsets and sizes.
  void* staging_ = nullptr;
  std::size_t staging_bytes_ = 0;

  std::atomic<cudaError_t> fault_ = cudaSuccess;
  std::mutex mutex_;
  std::vector<void*> dropped_;
};

/// Device memory that is kept from one use to the next.
class Workspace {
 public:
  template <class T>
  T* take(Queue& queue, std::size_t count) {
    if (count * sizeof(T) > bytes_) {
      memory_ = queue.allocate(count * sizeof(T));
      bytes_ = count * sizeof(T);
    }
    return reinterpret_cast<T*>(memory_.get());
  }

  View rows(Queue& queue, int count, int columns) {
    return {take<float>(queue, std::size_t{1} * count * columns), count, columns, columns};
  }

 private:
  Memory memory_;
  std::size_t bytes_ = 0;
};

}  // namespace foveal::cuda
