#pragma once

#include <cstdint>

#include "foveal/options.h"
#include "runtime/voice_plan.h"

namespace foveal {

/// A voice keeps what the decoder has made of so many tokens of earlier media.
inline constexpr int kCachedTaps = 8192;

std::int64_t weight_bytes(const ModelPlan& plan, Device device, Precision precision);
std::int64_t kv_bytes_per_token(const ModelPlan& plan, Device device);
std::int64_t kv_bytes_of_all_ranks(const ModelPlan& plan, const EngineOptions& options);

/// Of one sequence's recurrent state, in all ranks together. 0 if the model has no recurrent layers.
std::int64_t state_bytes(const ModelPlan& plan, int ranks = 1);

/// The options', or less for an embedder, whose passages share little more than an instruction.
std::int64_t prefix_cache_bytes(const ModelPlan& plan, const EngineOptions& options);

/// What is available. Under `mpirun`, every rank is taken to have as much as those on this machine.
std::int64_t memory_of_all_ranks(const EngineOptions& options);

/// Gives the context that the options mean with this much memory. Throws, naming what would fit, if there is too
/// little.
int fit_context(const ModelPlan& plan, const EngineOptions& options, std::int64_t available_bytes);

/// A voice is loaded later, into what the model and its context leave. Throws if that is too little.
void check_room_for_voice(const ModelPlan& plan, const VoicePlan& voice, const EngineOptions& options, int context,
                          std::int64_t available_bytes);

/// The tokens that the KV cache gets, which are at least one context. Beyond that, it leaves room for a voice.
int fit_kv_cache(const ModelPlan& plan, const EngineOptions& options, int context, std::int64_t available_bytes);

/// What the KV cache leaves for requests' bodies, prompts and answers. There is always enough for one large request.
std::int64_t fit_requests(const ModelPlan& plan, const EngineOptions& options, std::int64_t available_bytes);

/// What one of several models takes of their memory while it is loaded.
struct MemoryShare {
  EngineOptions options;  ///< They keep it within that.
  std::int64_t bytes = 0;
};

/// Its caches get up to a quarter of what its weights leave of the budget, so that its context does not depend on which
/// other models are loaded. Throws if it would not fit even alone.
MemoryShare fit_share(const ModelPlan& plan, EngineOptions options, std::int64_t budget);

/// How many recurrent states fit beside the KV cache. There are at least the two that one sequence needs.
int fit_states(const ModelPlan& plan, const EngineOptions& options, std::int64_t available_bytes);

}  // namespace foveal
