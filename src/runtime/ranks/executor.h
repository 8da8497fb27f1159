#pragma once

#include <filesystem>
#include <mutex>
#include <thread>

#include "foveal/options.h"
#include "nn/model.h"
#include "parallel/communicator.h"

namespace foveal {

/// Whether the ranks are `mpirun`'s processes, and not threads.
bool uses_mpi(const EngineOptions& options);

/// The threads of each rank in this process. Refuses a number of ranks or threads that cannot be.
int threads_per_rank(const ModelConfig& config, const EngineOptions& options);

/// What rank 0 has the others do.
enum class Order : std::uint8_t { kMeet, kMakeCache, kForward, kComputeLogits, kForwardToLogits };

/// The ranks of one engine, as rank 0 sees them. The others load their slices, then make each call that it announces.
class Team {
 public:
  /// Starts the others as threads, or joins those that `mpirun` started.
  Team(const std::filesystem::path& folder, const ModelConfig& config, const EngineOptions& options);
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;
  ~Team();

  /// What rank 0's model exchanges its tensors through. Only once, and the backend must outlive the team.
  Communicator& ranks_on(Device device, Backend& backend);

  /// Returns once the others have loaded.
  void await_others();

  // These call rank 0's model, while the others call theirs.
  std::unique_ptr<KvCache> make_kv_cache(Model& model, int slots);
  Tensor forward(Model& model, const Batch& batch, KvCache& cache);
  Tensor compute_logits(Model& model, std::span<const float> hidden);
  Tensor forward_to_logits(Model& model, const Batch& batch, KvCache& cache);

 private:
  Communicator& ranks();

  /// After a failure the ranks are out of step, so every later call fails with the first cause.
  template <class Work>
  auto together(const Work& work) {
    if (all_.empty()) return work();
    try {
      if (!has_failed()) return work();
    } catch (...) {
      abandon(ranks());
    }
    const std::scoped_lock lock(mutex_);
    std::rethrow_exception(failure_);
  }

  void announce(Order order, std::span<const std::byte> argument = {});
  void announce(Order order, const Batch& batch, Backend& backend);
  void send(Order order);
  /// From a handler of the exception.
  void abandon(Communicator& rank);
  bool has_failed();

  bool in_step_ = false;
  std::vector<std::unique_ptr<Communicator>> all_;  ///< Of this process's ranks. Empty if rank 0 is alone.
  std::unique_ptr<Communicator> gpus_;
  std::vector<std::byte> message_;
  std::mutex mutex_;
  std::exception_ptr failure_;
  std::vector<std::jthread> others_;
};

}  // namespace foveal
