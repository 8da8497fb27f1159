#include <algorithm>

#include "backend/cuda/cuda_backend.h"

namespace foveal::cuda {
namespace {

/// Decoding splits each head's keys until about so many warps have work. The number does not depend on the sequences'
/// lengths, so that one graph serves step after step.
constexpr int kBusyWarps = 1024;
constexpr int kMostSplits = 32;
constexpr int kLeastTileRows = 4;
constexpr int kRunNumbers = sizeof(QueryRun) / sizeof(int);

struct DeviceCache final : KvCache {
  using KvCache::KvCache;

  KvLayer layer(int index) const {
    return {reinterpret_cast<std::uint16_t*>(memory.get() + index * (kv_bytes(shape) / shape.layers)), shape.heads,
            shape.slots, shape.head_size, round_up(shape.head_size, kHeadUnit)};
  }

  Memory memory;
};

/// The runs of single rows, then those for the tensor cores, then the block tables.
struct RunPlan {
  RunPlan(const Paging& paging, int head_size) {
    std::vector<int> tiles;
    std::vector<int> tables;
    for (const SequenceRows& sequence : paging.sequences) {
      const bool is_tiled = sequence.rows >= kLeastTileRows && head_size <= AttendTiles::kMostHead;
      const int step = is_tiled ? AttendTiles::kMostRows : 1;
      std::vector<int>& runs = is_tiled ? tiles : numbers;
      for (int row = 0; row < sequence.rows; row += step) {
        runs.insert(runs.end(), {sequence.first_row + row, std::min(step, sequence.rows - row),
                                 paging.visible(sequence, row), static_cast<int>(tables.size())});
      }
      const std::span<const int> used = sequence.blocks.first(ceil_div(sequence.length, paging.block_size));
      tables.insert(tables.end(), used.begin(), used.end());
    }
    single_runs = static_cast<int>(numbers.size()) / kRunNumbers;
    tiled_runs = static_cast<int>(tiles.size()) / kRunNumbers;
    numbers.insert(numbers.end(), tiles.begin(), tiles.end());
    numbers.insert(numbers.end(), tables.begin(), tables.end());
  }

  std::vector<int> numbers;
  int single_runs;
  int tiled_runs;
};

}  // namespace

std::unique_ptr<KvCache> CudaBackend::make_kv_cache(const KvShape& shape) {
  queue_->flush();  // Frees the cache that this one may replace.
  auto cache = std::make_unique<DeviceCache>(shape);
  cache->memory = allocate(kv_bytes(shape));
  return cache;
}

void CudaBackend::norm_rope_cache(const Projections& input, KvCache& cache, int layer, Tensor queries) {
  queue_->add(NormRopeCache{view_of(input.queries), view_of(input.keys), view_of(input.values), view_of(input.rotation),
                            queue_->stage(input.slots), input.query_gain.data, input.key_gain.data, input.epsilon,
                            static_cast<const DeviceCache&>(cache).layer(layer), view_of(queries)});
}

void CudaBackend::attend(Tensor queries, const KvCache& cache, int layer, const Paging& paging, Tensor out) {
  const int head_size = cache.shape.head_size;
  const RunPlan plan(paging, head_size);
  const int* numbers = queue_->stage<int>(plan.numbers);
  PagedQueries paged{.queries = view_of(queries),
                     .cache = static_cast<const DeviceCache&>(cache).layer(layer),
                     .runs = reinterpret_cast<const QueryRun*>(numbers),
                     .run_count = plan.single_runs,
                     .tables = numbers + (plan.single_runs + plan.tiled_runs) * kRunNumbers,
                     .block_size = paging.block_size,
                     .causal = paging.causal,
                     .out = view_of(out)};
  if (const int heads = plan.single_runs * (queries.columns / head_size); heads > 0) {
    const int splits = std::clamp(kBusyWarps / heads, 1, kMostSplits);
    const AttendSplits job{paged, splits,
                           shares_.take<float>(*queue_, std::size_t{1} * heads * splits * (head_size + 2))};
    queue_->add(job);
    queue_->add(MergeSplits{job});
  }
  paged.runs += plan.single_runs;
  paged.run_count = plan.tiled_runs;
  if (plan.tiled_runs > 0) queue_->add(AttendTiles{paged});
}

}  // namespace foveal::cuda
