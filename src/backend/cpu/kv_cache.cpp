#include <algorithm>

#include "backend/cpu/cpu_backend.h"
#include "backend/cpu/tiled_cache.h"

namespace foveal::cpu {

std::int64_t CpuBackend::kv_bytes(const KvShape& shape) {
  return static_cast<std::int64_t>(TiledCache::head_bytes(shape)) * shape.heads * shape.layers;
}

std::unique_ptr<KvCache> CpuBackend::make_kv_cache(const KvShape& shape) { return std::make_unique<TiledCache>(shape); }

void CpuBackend::norm_rope_cache(const Projections& input, KvCache& cache, int layer, Tensor queries) {
  const auto& tiles = static_cast<const TiledCache&>(cache);
  const AttentionKernels& kernels = kernels_.attention;
  const int size = cache.shape.head_size;
  invariant(input.keys.columns == cache.shape.heads * size && std::ssize(input.slots) == queries.rows);
  const int width = queries.columns + 2 * input.keys.columns;
  const Profiler::Timer timer(
      profiler_,
      {.name = "norm, RoPE, cache", .rows = queries.rows, .shape = {width}, .bytes = 4.0 * queries.rows * width});
  for_rows(queries.rows, [&](int row) {
    const float* rotation = input.rotation ? input.rotation.row(row) : nullptr;
    const HeadTransform for_queries{input.query_gain.data, input.epsilon, rotation, size, input.rotation.columns};
    for (int column = 0; column < queries.columns; column += size) {
      kernels.norm_rope(input.queries.row(row) + column, for_queries, queries.row(row) + column);
    }
    const HeadTransform for_keys{input.key_gain.data, input.epsilon, rotation, size, input.rotation.columns};
    const int slot = input.slots[row];
    for (int head = 0; head < cache.shape.heads; ++head) {
      alignas(64) float key[kMaxHeadSize];
      kernels.norm_rope(input.keys.row(row) + head * size, for_keys, key);
      kernels.store(key, input.values.row(row) + head * size, size, tiles.tile(layer, head, slot), slot % kTileTokens);
    }
  });
}

}  // namespace foveal::cpu
