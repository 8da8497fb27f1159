#pragma once

#include "backend/attention.h"
#include "backend/cpu/kernels.h"
#include "base/units.h"
#include "platform/memory.h"

namespace foveal::cpu {

static_assert(kBlockUnit % kTileTokens == 0 && kMaxHeadSize <= kMaxPaddedHead);

/// Each head's tiles lie end to end, so that a sequence with neighbouring blocks is read as one stream.
struct TiledCache final : KvCache {
  explicit TiledCache(const KvShape& cache_shape)
      : KvCache(cache_shape), memory(reserve_memory(head_bytes(shape) * shape.heads * shape.layers)) {}

  static std::size_t tile_bytes(const KvShape& shape) {
    return sizeof(TileScales) + 2 * sizeof(std::int16_t) * kTileTokens * round_up(shape.head_size, kHeadUnit);
  }
  static std::size_t head_bytes(const KvShape& shape) { return tile_bytes(shape) * ceil_div(shape.slots, kTileTokens); }

  std::byte* tile(int layer, int head, int slot) const {
    invariant(slot >= 0 && slot < shape.slots);
    return memory.get() + (layer * shape.heads + head) * head_bytes(shape) + slot / kTileTokens * tile_bytes(shape);
  }

  Memory memory;
};

}  // namespace foveal::cpu
