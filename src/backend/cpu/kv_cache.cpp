#include <algorithm>

#include "backend/cpu/cpu_backend.h"
#include "backend/cpu/kernels/simd.h"
#include "backend/cpu/tiled_cache.h"
#include "backend/cpu/tower_cache.h"

namespace foveal::cpu {

std::int64_t CpuBackend::kv_bytes(const KvShape& shape) {
  return static_cast<std::int64_t>(TiledCache::tile_bytes(shape)) * ceil_div(shape.slots, kTileTokens) * shape.heads *
         shape.layers;
}

std::unique_ptr<KvCache> CpuBackend::make_kv_cache(const KvShape& shape) { return std::make_unique<TiledCache>(shape); }

void CpuBackend::norm_rope_cache(const Projections& input, KvCache& cache, int layer, Tensor queries) {
  const int size = cache.shape.head_size;
  const int heads = cache.shape.heads;
  invariant(input.keys.columns == heads * size && std::ssize(input.slots) == queries.rows);
  const int width = queries.columns + 2 * input.keys.columns;
  const Profiler::Timer timer(
      profiler_,
      {.name = "norm, RoPE, cache", .rows = queries.rows, .shape = {width}, .bytes = 4.0 * queries.rows * width});
  if (auto* tower = dynamic_cast<TowerCache*>(&cache)) return write_tower_cache(input, *tower, queries);

  const auto& tiles = static_cast<const TiledCache&>(cache);
  const AttentionKernels& kernels = kernels_.attention;
  const int group_width = queries.columns / heads;
  // The tokens of a tile share its lines of the cache, so one thread writes them.
  pool().run(ceil_div(queries.rows, kTileTokens) * heads, [&](int task, int /*thread*/) {
    const auto [block, head] = std::div(task, heads);
    for (int row = block * kTileTokens; row < std::min(queries.rows, (block + 1) * kTileTokens); ++row) {
      // Rows lie too far apart for the CPU to foresee.
      const int later = std::min(row + 2, queries.rows - 1);
      prefetch(input.queries.row(later) + head * group_width, group_width * int{sizeof(float)});
      prefetch(input.keys.row(later) + head * size, size * int{sizeof(float)});
      prefetch(input.values.row(later) + head * size, size * int{sizeof(float)});
      for (int column = head * group_width; column < (head + 1) * group_width; column += size) {
        kernels.norm_rope(input.queries.row(row) + column, transform_of(input, input.query_gain, row, size),
                          queries.row(row) + column);
      }
      alignas(64) float key[kMaxHeadSize];
      kernels.norm_rope(input.keys.row(row) + head * size, transform_of(input, input.key_gain, row, size), key);
      const int slot = input.slots[row];
      kernels.store(key, input.values.row(row) + head * size, size, tiles.tile(layer, head, slot), slot % kTileTokens);
    }
  });
}

}  // namespace foveal::cpu
