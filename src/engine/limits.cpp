#include "engine/limits.h"

#include <algorithm>
#include <limits>

#include "base/units.h"
#include "runtime/memory_plan.h"

namespace foveal {

EngineCore::Limits limits_for(const ModelPlan& plan, const EngineOptions& options, int context) {
  constexpr int kMostRunning = 64;
  // Each takes a row of logits, and so many rows no longer wait for memory.
  constexpr int kMostGuessesInAStep = 64;
  if (options.prefill_chunk < 0) refuse("prefill_chunk is {}, but must be 0 or more", options.prefill_chunk);
  if (options.kv_contexts < 1) refuse("kv_contexts is {}, but must be 1 or more", options.kv_contexts);
  if (options.step_ms < 0 || options.prefix_cache_bytes < 0 || options.encoder_cache_bytes < 0) {
    refuse("step_ms, prefix_cache_bytes and encoder_cache_bytes must be 0 or more");
  }
  const std::int64_t available = memory_of_all_ranks(options);
  const std::int64_t block_bytes = kBlockUnit * kv_bytes_of_all_ranks(plan, options);
  const std::int64_t snapshot_bytes = state_bytes(plan, options.tensor_parallel);
  StateManager::Limits memory{.blocks = ceil_div(fit_kv_cache(plan, options, context, available), kBlockUnit),
                              .block_size = kBlockUnit};
  if (snapshot_bytes > 0) {
    // Snapshots get half of the prefix cache, and at most half of the states that one sequence leaves.
    const int states = fit_states(plan, options, available);
    memory.snapshots =
        static_cast<int>(std::min<std::int64_t>(options.prefix_cache_bytes / 2 / snapshot_bytes, (states - 1) / 2));
    // Each guess needs a state to go back to. They get at most half of what one sequence and the snapshots leave.
    if (uses_drafts(options)) memory.rewound_tokens = std::min(kMostGuesses, (states - memory.snapshots - 2) / 2);
    memory.sequences = std::min(kMostRunning, (states - memory.snapshots - memory.rewound_tokens) / 2);
  }
  const bool can_resume = snapshot_bytes == 0 || memory.snapshots > 0;
  const std::int64_t idle_bytes =
      can_resume ? prefix_cache_bytes(plan, options) - memory.snapshots * snapshot_bytes : 0;
  memory.idle_blocks = static_cast<int>(std::min<std::int64_t>(memory.blocks, idle_bytes / block_bytes));
  return {
      .schedule = {.memory = memory,
                   .prefill_chunk = options.prefill_chunk > 0 ? options.prefill_chunk : std::numeric_limits<int>::max(),
                   .running = snapshot_bytes > 0 ? memory.sequences : kMostRunning},
      .block_bytes = block_bytes,
      .state_bytes = snapshot_bytes,
      .encoder_cache_bytes = options.encoder_cache_bytes,
      .step_ms = options.step_ms,
      .most_guesses = snapshot_bytes > 0 ? memory.rewound_tokens : kMostGuessesInAStep,
      .takes_turns = options.takes_turns};
}

}  // namespace foveal
