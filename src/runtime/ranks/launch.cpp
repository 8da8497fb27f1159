#include "runtime/ranks/launch.h"

#include <algorithm>

#include "foveal/ranks.h"
#include "platform/machine.h"
#include "platform/variables.h"

namespace foveal {
namespace {

/// Each rank needs some of everything that is divided.
int most_ranks(const DecoderConfig& decoder) {
  int most = std::min({decoder.heads, decoder.mlp_width, decoder.vocabulary});
  if (decoder.moe) most = std::min(most, decoder.moe->expert_width);
  if (decoder.moe && decoder.moe->shared_width > 0) most = std::min(most, decoder.moe->shared_width);
  return decoder.delta_net ? std::min(most, decoder.delta_net->shape.value_heads) : most;
}

/// Open MPI 5 sets no variable for it.
bool is_bound_by_mpirun() {
  return !variable({"OMPI_MCA_orte_bound_at_launch"}).empty() || has_fewer_cores_than_parent();
}

}  // namespace

bool uses_mpi(const EngineOptions& options) { return options.tensor_parallel > 1 && describe_launch().ranks > 1; }

int threads_per_rank(const DecoderConfig& decoder, const EngineOptions& options) {
  constexpr int kMostThreads = 1024;
  const int ranks = options.tensor_parallel;
  if (const int most = most_ranks(decoder); ranks < 1 || ranks > most) {
    refuse("{} ranks were asked for, but this model can be divided among 1 to {}; change `tensor_parallel`", ranks,
           most);
  }
  const int asked = options.threads;
  if (asked < 0 || asked > kMostThreads) refuse("threads is {}, but must be from 0 to {}", asked, kMostThreads);
  int sharing = ranks;
  if (uses_mpi(options)) {
    const Launch launch = describe_launch();
    if (launch.ranks != ranks)
      refuse("mpirun started {} processes for {} ranks; make -n and `tensor_parallel` equal", launch.ranks, ranks);
    const bool has_own_cores = asked == 0 && is_bound_by_mpirun();
    sharing = has_own_cores ? 1 : launch.ranks_on_this_machine;
  }
  return std::max(1, (asked > 0 ? asked : usable_cores()) / sharing);
}

int cores_of_this_process() {
  return std::max(1, usable_cores() / (is_bound_by_mpirun() ? 1 : describe_launch().ranks_on_this_machine));
}

std::vector<Core> own_cores(const EngineOptions& options, int threads, int rank) {
  if (!uses_mpi(options)) return cores_of_rank(allowed_cores(), threads, rank, options.tensor_parallel);
  const Launch launch = describe_launch();
  // mpirun may have bound several ranks to the same socket.
  if (is_bound_by_mpirun() && launch.ranks_on_this_machine > 1) return {};
  return cores_of_rank(allowed_cores(), threads, launch.rank_on_this_machine, launch.ranks_on_this_machine);
}

}  // namespace foveal
