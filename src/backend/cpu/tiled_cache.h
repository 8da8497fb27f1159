#pragma once

#include "backend/attention.h"
#include "backend/cpu/kernels.h"
#include "base/units.h"
#include "platform/memory.h"

namespace foveal::cpu {

static_assert(kBlockUnit % kTileTokens == 0 && kMaxHeadSize <= kMaxPaddedHead);

/// The tiles of a segment's worth of slots lie together, layer by layer and head by head. So the cache fills from its
/// start, which lets it use huge pages, and one head's tiles are still read as one stream.
struct TiledCache final : KvCache {
  explicit TiledCache(const KvShape& cache_shape)
      : KvCache(cache_shape),
        memory(reserve_huge_pages(tile_bytes(shape) * (round_up(shape.slots, kSegmentTokens) / kTileTokens) *
                                  shape.heads * shape.layers)) {}

  static std::size_t tile_bytes(const KvShape& shape) {
    return sizeof(TileScales) + 2 * sizeof(std::int16_t) * kTileTokens * round_up(shape.head_size, kHeadUnit);
  }

  std::byte* tile(int layer, int head, int slot) const {
    invariant(slot >= 0 && slot < shape.slots);
    const std::size_t run = (std::size_t{1} * (slot / kSegmentTokens) * shape.layers + layer) * shape.heads + head;
    return memory.get() + (run * kSegmentTokens + slot % kSegmentTokens) / kTileTokens * tile_bytes(shape);
  }

  Memory memory;
};

}  // namespace foveal::cpu
