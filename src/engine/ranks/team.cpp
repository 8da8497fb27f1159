#include "engine/ranks/team.h"

#include <algorithm>
#include <cstring>

#include "backend/devices.h"
#include "base/machine.h"
#include "base/variables.h"
#include "engine/loader.h"
#include "engine/ranks/batch_message.h"
#include "foveal/ranks.h"
#include "parallel/mpi.h"
#include "parallel/threads.h"

// Rank 0 first sends the size of the KV cache, then batch after batch, and at last an empty message.

namespace foveal {
namespace {

constexpr int kMostThreads = 1024;

void follow_rank_0(const std::filesystem::path& folder, ModelConfig config, const EngineOptions& options,
                   Communicator& ranks) {
  config.tower.reset();
  config.audio.reset();
  const int threads = threads_per_rank(config, options);
  const auto backend = make_backend(options.device, options.precision, threads);
  const auto model =
      load_model(folder, config, *backend,
                 {.cache_weights = options.cache_weights, .threads = threads, .orbax = options.weights}, ranks);

  std::vector<std::byte> message;
  ranks.broadcast(message);
  int slots = 0;
  invariant(message.size() == sizeof slots);
  std::memcpy(&slots, message.data(), sizeof slots);
  const auto cache = model->make_kv_cache(slots);
  ReceivedBatch batch;
  for (ranks.broadcast(message); !message.empty(); ranks.broadcast(message)) {
    model->compute_logits(model->forward(batch.read(message, *backend), *cache));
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

Team::Team(const std::filesystem::path& folder, const ModelConfig& config, const EngineOptions& options, int slots)
    : slots_(slots) {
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

void Team::await_others() {
  const auto bytes = std::as_bytes(std::span(&slots_, 1));
  message_.assign(bytes.begin(), bytes.end());
  together([&] { ranks().broadcast(message_); });
  in_step_ = true;
}

void Team::announce(const Batch& batch, Backend& backend) {
  if (all_.empty()) return;
  write_batch(batch, backend, message_);
  ranks().broadcast(message_);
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
