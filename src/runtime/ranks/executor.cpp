#include "runtime/ranks/executor.h"

#include <system_error>

#include "foveal/ranks.h"
#include "parallel/mpi.h"
#include "parallel/solo.h"
#include "parallel/threads.h"
#include "runtime/ranks/batch_message.h"
#include "runtime/ranks/launch.h"

namespace foveal {

Executor::Executor(const ModelPlan& plan, const EngineOptions& options, const std::function<void(double)>& on_progress)
    : threads_(plan.threads * (uses_mpi(options) ? 1 : options.tensor_parallel)) {
  start_others(plan, options);
  together([&] {
    worker_ = std::make_unique<Worker>(plan, options, ranks(), on_progress);
    announce(WorkerCall::kMeet);
  });
}

void Executor::start_others(const ModelPlan& plan, const EngineOptions& options) {
  if (options.tensor_parallel == 1) return;
  if (uses_mpi(options)) {
    if (describe_launch().rank != 0) refuse("under mpirun only rank 0 makes the engine; the others call serve_as_rank");
    all_.push_back(join_mpi());
    return;
  }
  all_ = make_thread_ranks(options.tensor_parallel);
  try {
    for (int rank = 1; rank < options.tensor_parallel; ++rank) {
      others_.emplace_back([this, plan, options, rank] {
        try {
          Worker(plan, options, *all_[rank]).follow(*all_[rank]);
        } catch (...) {
          abandon(*all_[rank]);
        }
      });
    }
  } catch (const std::system_error& error) {
    ranks().abandon();
    fail("cannot start {} ranks: {}; lower `tensor_parallel`", options.tensor_parallel, error.what());
  }
}

Executor::~Executor() {
  if (has_failed()) {
    ranks().abandon();
    return;
  }
  try {
    message_.clear();
    ranks().broadcast(message_);
  } catch (const Error&) {
    ranks().abandon();
  }
}

Communicator& Executor::ranks() { return all_.empty() ? solo() : *all_.front(); }

std::unique_ptr<ModelCache> Executor::make_cache(CacheSize size) {
  return together([&] {
    announce(WorkerCall::kMakeCache, std::as_bytes(std::span(&size, 1)));
    return model().make_cache(size);
  });
}

Tensor Executor::forward(const Batch& batch, ModelCache& cache) {
  return together([&] {
    announce(WorkerCall::kForward, batch);
    return model().forward(batch, cache);
  });
}

Tensor Executor::compute_logits(std::span<const float> hidden) {
  return together([&] {
    announce(WorkerCall::kComputeLogits, std::as_bytes(hidden));
    return model().compute_logits(hidden);
  });
}

Tensor Executor::forward_to_logits(const Batch& batch, ModelCache& cache) {
  return together([&] {
    announce(WorkerCall::kForwardToLogits, batch);
    return model().compute_logits(model().forward(batch, cache));
  });
}

void Executor::announce(WorkerCall call, std::span<const std::byte> argument) {
  if (all_.empty()) return;
  message_.assign(argument.begin(), argument.end());
  send(call);
}

void Executor::announce(WorkerCall call, const Batch& batch) {
  if (all_.empty()) return;
  write_batch(batch, *backend(), message_);
  send(call);
}

void Executor::send(WorkerCall call) {
  message_.push_back(static_cast<std::byte>(call));
  ranks().broadcast(message_);
}

void Executor::abandon(Communicator& rank) {
  const std::scoped_lock lock(mutex_);
  if (!failure_) failure_ = std::current_exception();
  rank.abandon();
}

void Executor::check_health() {
  if (const std::scoped_lock lock(mutex_); failure_) std::rethrow_exception(failure_);
  backend()->check_health();
  model().check_weights();
}

bool Executor::has_failed() {
  const std::scoped_lock lock(mutex_);
  return failure_ != nullptr;
}

}  // namespace foveal
