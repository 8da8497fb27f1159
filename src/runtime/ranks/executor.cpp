#include "runtime/ranks/executor.h"

#include <algorithm>
#include <cstring>

#include "backend/devices.h"
#include "foveal/ranks.h"
#include "parallel/gpus.h"
#include "parallel/mpi.h"
#include "parallel/threads.h"
#include "platform/machine.h"
#include "platform/variables.h"
#include "runtime/loader.h"
#include "runtime/ranks/batch_message.h"

// A message from rank 0 has a call's argument, then its order. The last message is empty.

namespace foveal {
namespace {

constexpr int kMostThreads = 1024;

template <class T>
std::vector<T> values_in(std::span<const std::byte> message) {
  std::vector<T> values(message.size() / sizeof(T));
  std::memcpy(values.data(), message.data(), values.size() * sizeof(T));
  return values;
}

void follow_rank_0(const std::filesystem::path& folder, ModelConfig config, const EngineOptions& options,
                   Communicator& ranks) {
  config.tower.reset();
  config.audio.reset();
  const int threads = threads_per_rank(config, options);
  const int gpu = uses_mpi(options) ? describe_launch().rank_on_this_machine : ranks.rank();
  const auto backend = make_backend(options.device, options.precision, threads, gpu);
  const auto gpus = options.device == Device::kCuda ? join_gpus(*backend, ranks) : nullptr;
  const auto model = load_model(folder, config, *backend,
                                {.cache_weights = options.cache_weights, .threads = threads, .orbax = options.weights},
                                gpus ? *gpus : ranks);

  std::vector<std::byte> message;
  std::unique_ptr<KvCache> cache;
  ReceivedBatch batch;
  for (ranks.broadcast(message); !message.empty(); ranks.broadcast(message)) {
    const auto order = static_cast<Order>(message.back());
    message.pop_back();
    if (order == Order::kMakeCache) {
      cache.reset();
      cache = model->make_kv_cache(values_in<int>(message).at(0));
    } else if (order == Order::kComputeLogits) {
      model->compute_logits(values_in<float>(message));
    } else if (order != Order::kMeet) {
      const Tensor hidden = model->forward(batch.read(message, *backend), *cache);
      if (order == Order::kForwardToLogits) model->compute_logits(hidden);
    }
  }
}

}  // namespace

bool uses_mpi(const EngineOptions& options) { return options.tensor_parallel > 1 && describe_launch().ranks > 1; }

int threads_per_rank(const ModelConfig& config, const EngineOptions& options) {
  const int ranks = options.tensor_parallel;
  if (const int most = std::min({config.decoder.heads, config.decoder.mlp_width, config.decoder.vocabulary});
      ranks < 1 || ranks > most) {
    refuse("{} ranks were asked for, but this model can be divided among 1 to {}; change --tensor-parallel", ranks,
           most);
  }
  const int asked = options.threads;
  if (asked < 0 || asked > kMostThreads) refuse("threads is {}, but must be from 0 to {}", asked, kMostThreads);
  int sharing = ranks;
  if (uses_mpi(options)) {
    const Launch launch = describe_launch();
    if (launch.ranks != ranks)
      refuse("mpirun started {} processes for {} ranks; make -n and --tensor-parallel equal", launch.ranks, ranks);
    const bool has_own_cores = asked == 0 && !variable({"OMPI_MCA_orte_bound_at_launch"}).empty();
    sharing = has_own_cores ? 1 : launch.ranks_on_this_machine;
  }
  return std::max(1, (asked > 0 ? asked : usable_cores()) / sharing);
}

void serve_as_rank(const std::filesystem::path& folder, const EngineOptions& options) {
  const ModelConfig config = ModelConfig::from(ModelConfig::read_settings(folder, options.config));
  if (!uses_mpi(options) || describe_launch().rank == 0)
    refuse("serve_as_rank is for the ranks after 0 that mpirun starts");
  const std::unique_ptr<Communicator> ranks = join_mpi();
  try {
    follow_rank_0(folder, config, options, *ranks);
  } catch (...) {
    ranks->abandon();
    throw;
  }
}

Team::Team(const std::filesystem::path& folder, const ModelConfig& config, const EngineOptions& options) {
  if (options.tensor_parallel == 1) return;
  if (uses_mpi(options)) {
    if (describe_launch().rank != 0) refuse("under mpirun only rank 0 makes the engine; the others call serve_as_rank");
    all_.push_back(join_mpi());
    return;
  }
  all_ = make_thread_ranks(options.tensor_parallel);
  try {
    for (int rank = 1; rank < options.tensor_parallel; ++rank) {
      others_.emplace_back([this, folder, config, options, rank] {
        try {
          follow_rank_0(folder, config, options, *all_[rank]);
        } catch (...) {
          abandon(*all_[rank]);
        }
      });
    }
  } catch (const std::system_error& error) {
    ranks().abandon();
    fail("cannot start {} ranks: {}; lower --tensor-parallel", options.tensor_parallel, error.what());
  }
}

Team::~Team() {
  if (!in_step_ || has_failed()) {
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

Communicator& Team::ranks() { return all_.empty() ? solo() : *all_.front(); }

Communicator& Team::ranks_on(Device device, Backend& backend) {
  if (all_.empty() || device != Device::kCuda) return ranks();
  gpus_ = together([&] { return join_gpus(backend, ranks()); });
  return *gpus_;
}

void Team::await_others() {
  together([&] { announce(Order::kMeet); });
}

std::unique_ptr<KvCache> Team::make_kv_cache(Model& model, int slots) {
  return together([&] {
    announce(Order::kMakeCache, std::as_bytes(std::span(&slots, 1)));
    return model.make_kv_cache(slots);
  });
}

Tensor Team::forward(Model& model, const Batch& batch, KvCache& cache) {
  return together([&] {
    announce(Order::kForward, batch, model.backend());
    return model.forward(batch, cache);
  });
}

Tensor Team::compute_logits(Model& model, std::span<const float> hidden) {
  return together([&] {
    announce(Order::kComputeLogits, std::as_bytes(hidden));
    return model.compute_logits(hidden);
  });
}

Tensor Team::forward_to_logits(Model& model, const Batch& batch, KvCache& cache) {
  return together([&] {
    announce(Order::kForwardToLogits, batch, model.backend());
    return model.compute_logits(model.forward(batch, cache));
  });
}

void Team::announce(Order order, std::span<const std::byte> argument) {
  if (all_.empty()) return;
  message_.assign(argument.begin(), argument.end());
  send(order);
}

void Team::announce(Order order, const Batch& batch, Backend& backend) {
  if (all_.empty()) return;
  write_batch(batch, backend, message_);
  send(order);
}

void Team::send(Order order) {
  message_.push_back(static_cast<std::byte>(order));
  ranks().broadcast(message_);
  in_step_ = true;
}

void Team::abandon(Communicator& rank) {
  const std::scoped_lock lock(mutex_);
  if (!failure_) failure_ = std::current_exception();
  rank.abandon();
}

bool Team::has_failed() {
  const std::scoped_lock lock(mutex_);
  return failure_ != nullptr;
}

}  // namespace foveal
