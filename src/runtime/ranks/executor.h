#pragma once

#include <mutex>
#include <thread>

#include "runtime/ranks/worker.h"

namespace foveal {

/// A loaded model with all its ranks, as rank 0 sees them. The others make each call that rank 0 announces.
class Executor {
 public:
  /// Starts the other ranks as threads, or joins those that `mpirun` started. Returns once all have loaded.
  Executor(const ModelPlan& plan, const EngineOptions& options, const std::function<void(double)>& on_progress);
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;
  ~Executor();

  /// Rank 0's, which has the encoders.
  Model& model() const { return *worker_->model; }
  const std::shared_ptr<Backend>& backend() const { return worker_->backend; }
  /// What loading could not do, and went on without.
  const std::vector<std::string>& notices() const { return worker_->notices; }
  /// Of all the ranks in this process.
  int threads() const { return threads_; }

  /// Throws the cause if every later call will fail. Safe from any thread.
  void check_health();

  // These call rank 0's model, while the others call theirs.
  std::unique_ptr<ModelCache> make_cache(CacheSize size);
  Tensor forward(const Batch& batch, ModelCache& cache);
  Tensor compute_logits(std::span<const float> hidden);
  Tensor forward_to_logits(const Batch& batch, ModelCache& cache);

 private:
  void start_others(const ModelPlan& plan, const EngineOptions& options);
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

  void announce(WorkerCall call, std::span<const std::byte> argument = {});
  void announce(WorkerCall call, const Batch& batch);
  void send(WorkerCall call);
  /// From a handler of the exception.
  void abandon(Communicator& rank);
  bool has_failed();

  int threads_;
  std::vector<std::unique_ptr<Communicator>> all_;  ///< Of this process's ranks. Empty if rank 0 is alone.
  std::unique_ptr<Worker> worker_;
  std::vector<std::byte> message_;
  std::mutex mutex_;
  std::exception_ptr failure_;
  std::vector<std::jthread> others_;
};

}  // namespace foveal
