#pragma once

#include <filesystem>
#include <mutex>
#include <thread>

#include "backend/backend.h"
#include "foveal/options.h"
#include "models/config.h"
#include "nn/batch.h"
#include "parallel/communicator.h"

namespace foveal {

/// Whether the ranks are `mpirun`'s processes, and not threads.
bool uses_mpi(const EngineOptions& options);

/// The threads of each rank in this process. Refuses a number of ranks or threads that cannot be.
int threads_per_rank(const ModelConfig& config, const EngineOptions& options);

/// The ranks of one engine, as rank 0 sees them. The others load their slices, then run each batch that it announces.
class Team {
 public:
  /// Starts the others as threads, or joins those that `mpirun` started.
  Team(const std::filesystem::path& folder, const ModelConfig& config, const EngineOptions& options, int slots);
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;
  ~Team();

  Communicator& ranks();

  /// Returns once the others have loaded.
  void await_others();

  /// Calls `step`, which must run the batch and compute its logits, while the others do the same.
  template <class Step>
  void run(const Batch& batch, Backend& backend, const Step& step) {
    together([&] {
      announce(batch, backend);
      step();
    });
  }

 private:
  /// After a failure the ranks are out of step, so every later call fails with the first cause.
  template <class Work>
  void together(const Work& work) {
    if (all_.empty()) return work();
    try {
      if (!has_failed()) return work();
    } catch (...) {
      abandon(ranks());
    }
    const std::scoped_lock lock(mutex_);
    std::rethrow_exception(failure_);
  }

  void announce(const Batch& batch, Backend& backend);
  /// From a handler of the exception.
  void abandon(Communicator& rank);
  bool has_failed();

  int slots_;
  bool in_step_ = false;
  std::vector<std::unique_ptr<Communicator>> all_;  ///< Of this process's ranks. Empty if rank 0 is alone.
  std::vector<std::byte> message_;
  std::mutex mutex_;
  std::exception_ptr failure_;
  std::vector<std::jthread> others_;
};

}  // namespace foveal
