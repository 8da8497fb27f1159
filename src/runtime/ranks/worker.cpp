#include "runtime/ranks/worker.h"

#include <cstring>

#include "backend/devices.h"
#include "foveal/ranks.h"
#include "parallel/gpus.h"
#include "parallel/mpi.h"
#include "runtime/loader.h"
#include "runtime/ranks/batch_message.h"
#include "runtime/ranks/launch.h"

namespace foveal {
namespace {

template <class T>
std::vector<T> values_in(std::span<const std::byte> message) {
  std::vector<T> values(message.size() / sizeof(T));
  std::memcpy(values.data(), message.data(), values.size() * sizeof(T));
  return values;
}

}  // namespace

Worker::Worker(const ModelPlan& plan, const EngineOptions& options, Communicator& ranks,
               const std::function<void(double)>& on_progress)
    : notices(plan.architecture.notices) {
  const int gpu = uses_mpi(options) ? describe_launch().rank_on_this_machine : ranks.rank();
  backend =
      make_backend(options.device, plan.precision, plan.threads, gpu, own_cores(options, plan.threads, ranks.rank()));
  // Rank 0 is left free, since its caller may be any thread.
  if (ranks.rank() > 0) backend->pool().pin_caller();
  if (options.device == Device::kCuda && ranks.size() > 1) gpus = join_gpus(*backend, ranks);
  model = load_model(plan, *backend, gpus ? *gpus : ranks, {options.cache_weights, on_progress}, notices);
}

void Worker::follow(Communicator& ranks) const {
  std::vector<std::byte> message;
  std::unique_ptr<ModelCache> cache;
  ReceivedBatch batch;
  for (ranks.broadcast(message); !message.empty(); ranks.broadcast(message)) {
    const auto call = static_cast<WorkerCall>(message.back());
    message.pop_back();
    if (call == WorkerCall::kMakeCache) {
      cache.reset();
      cache = model->make_cache(values_in<CacheSize>(message).at(0));
    } else if (call == WorkerCall::kComputeLogits) {
      model->compute_logits(values_in<float>(message));
    } else if (call != WorkerCall::kMeet) {
      const Tensor hidden = model->forward(batch.read(message, *backend), *cache);
      if (call == WorkerCall::kForwardToLogits) model->compute_logits(hidden);
    }
  }
}

void serve_as_rank(const std::filesystem::path& folder, const EngineOptions& options) {
  const ModelPlan plan(folder, options);
  if (!uses_mpi(options) || describe_launch().rank == 0)
    refuse("serve_as_rank is for the ranks after 0 that mpirun starts");
  const std::unique_ptr<Communicator> ranks = join_mpi();
  try {
    Worker(plan, options, *ranks).follow(*ranks);
  } catch (...) {
    ranks->abandon();
    throw;
  }
}

}  // namespace foveal
