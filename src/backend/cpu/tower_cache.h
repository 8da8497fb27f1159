#pragma once

#include "backend/attention.h"
#include "backend/cpu/kernels.h"
#include "base/units.h"
#include "platform/memory.h"

namespace foveal::cpu {

static_assert(kTowerRowUnit % kSegmentTokens == 0);

/// A tower's keys and values in bytes. Each head's segments lie end to end.
struct TowerCache final : KvCache {
  explicit TowerCache(const KvShape& cache_shape)
      : KvCache(cache_shape),
        padded_head(round_up(shape.head_size, kHeadUnit)),
        segments(ceil_div(shape.slots, kSegmentTokens)),
        segment_bytes(sizeof(TowerScales) + std::size_t{2} * kSegmentTokens * padded_head),
        memory(allocate_memory(segment_bytes * segments * shape.heads)) {}

  /// `tokens` is the length of the whole sequence, or of as much of it as is written.
  TowerSegment segment(int head, int index, int tokens) const {
    invariant(index < segments);
    return {memory.get() + (head * segments + index) * segment_bytes,
            std::min(kSegmentTokens, tokens - index * kSegmentTokens), shape.head_size};
  }

  int padded_head;
  int segments;
  std::size_t segment_bytes;
  Memory memory;
};

}  // namespace foveal::cpu
