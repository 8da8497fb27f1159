#pragma once

#include <cstdint>

namespace foveal {

/// An engine's state after its last step.
struct Statistics {
  int running = 0;
  int waiting = 0;            ///< For room in the KV cache or in the batch.
  std::int64_t kv_bytes = 0;  ///< Held by running requests.
  std::int64_t kv_capacity_bytes = 0;
  std::int64_t prefix_cache_bytes = 0;
  std::int64_t encoder_cache_bytes = 0;

  // Since the start.
  std::int64_t preemptions = 0;
  std::int64_t encoder_cache_hits = 0;
  std::int64_t encoder_cache_misses = 0;
};

}  // namespace foveal
