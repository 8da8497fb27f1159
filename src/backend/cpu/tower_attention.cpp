#include <algorithm>

#include "backend/cpu/cpu_backend.h"
#include "backend/cpu/formats.h"
#include "backend/cpu/kernels/simd.h"
#include "backend/cpu/tower_cache.h"

namespace foveal::cpu {
namespace {

struct TowerWorkspace {
  TowerQuery queries[kQueriesPerTask];
  Attended states[kQueriesPerTask];
};

/// Rows lie too far apart for the CPU to foresee. Unless this is inlined, GCC finds that it has no effect.
FOVEAL_INLINE void prefetch_later_row(Tensor heads, int row) {
  constexpr int kRowsAhead = 8;
  prefetch(heads.row(std::min(row + kRowsAhead, heads.rows - 1)), heads.columns * int{sizeof(float)});
}

}  // namespace

std::unique_ptr<KvCache> CpuBackend::make_tower_cache(const KvShape& shape) {
  invariant(shape.layers == 1);
  return precision_ == Precision::kFull ? make_kv_cache(shape) : std::make_unique<TowerCache>(shape);
}

void CpuBackend::write_tower_cache(const Projections& input, TowerCache& cache, Tensor queries) {
  const int first_slot = input.slots.front();
  invariant(first_slot % kTowerRowUnit == 0 && queries.columns == input.keys.columns);
  const int size = cache.shape.head_size;
  const int staged = kSegmentTokens * cache.padded_head;
  const auto scratch = thread_scratch(sizeof(float) * staged);
  // A task takes one head's queries, keys or values in one segment.
  const Tensor kinds[] = {input.queries, input.keys, input.values};
  const Tensor gains[] = {input.query_gain, input.key_gain};
  enum { kQueries, kKeys, kValues, kKinds };
  pool().run(ceil_div(queries.rows, kSegmentTokens) * cache.shape.heads * kKinds, [&](int task, int thread) {
    const int kind = task % kKinds;
    const auto [index, head] = std::div(task / kKinds, cache.shape.heads);
    const TowerSegment segment = cache.segment(head, first_slot / kSegmentTokens + index, first_slot + queries.rows);
    const int first_row = index * kSegmentTokens;
    const auto own = [&, column = head * size](Tensor all) {
      return all.slice_rows(first_row, segment.tokens).slice_columns(column, size);
    };
    auto* staging = reinterpret_cast<float*>(scratch(thread));
    const Tensor from = own(kinds[kind]);
    const Tensor to = kind == kQueries ? own(queries) : Tensor{staging, segment.tokens, size, cache.padded_head};
    if (kind != kQueries && segment.tokens * size < staged) std::fill_n(staging, staged, 0.0F);
    for (int row = 0; row < segment.tokens; ++row) {
      prefetch_later_row(from, row);
      if (kind == kQueries) prefetch_later_row(to, row);
      if (kind == kValues) {
        std::copy_n(from.row(row), size, to.row(row));
      } else {
        kernels_.attention.norm_rope(from.row(row), transform_of(input, gains[kind], first_row + row, size),
                                     to.row(row));
      }
    }
    if (kind == kKeys) kernels_.tower_attention.pack_keys(staging, segment);
    if (kind == kValues) kernels_.tower_attention.pack_values(staging, segment);
  });
}

void CpuBackend::attend_in_tower(Tensor queries, const TowerCache& cache, const Paging& paging, Tensor out) {
  invariant(!paging.causal && paging.sequences.size() == 1 && paging.sequences[0].rows == queries.rows);
  const TowerAttentionKernels& kernels = kernels_.tower_attention;
  const int length = paging.sequences[0].length;
  const int size = cache.shape.head_size;
  const Profiler::Timer timer(profiler_, {.name = "attention",
                                          .format = kInt8.name,
                                          .rows = queries.rows,
                                          .shape = {cache.shape.heads, size},
                                          .operations = 4.0 * length * queries.size(),
                                          .bytes = 2.0 * length * queries.columns});
  const int task_rows = queries_per_task(queries.rows * cache.shape.heads, pool().ample_tasks(), kernels.tile_rows);
  const int tasks_per_head = ceil_div(queries.rows, task_rows);
  const auto scratch = thread_scratch(sizeof(TowerWorkspace));
  pool().run(cache.shape.heads * tasks_per_head, [&](int task, int thread) {
    auto& [rounded, states] = *reinterpret_cast<TowerWorkspace*>(scratch(thread));
    const int head = task / tasks_per_head;
    const int first = task % tasks_per_head * task_rows;
    const int rows = std::min(task_rows, queries.rows - first);
    const Tensor asking = queries.slice_rows(first, rows).slice_columns(head * size, size);
    // The last query fills up the last tile.
    for (int row = 0; row < round_up(rows, kernels.tile_rows); ++row) {
      prefetch_later_row(asking, row);
      kernels.quantize_query(asking.row(std::min(row, rows - 1)), size, rounded[row]);
      clear(states[row], size);
    }
    for (int index = 0; index * kSegmentTokens < length; ++index) {
      const TowerSegment segment = cache.segment(head, index, length);
      for (int row = 0; row < rows; row += kernels.tile_rows) kernels.attend(segment, rounded + row, states + row);
    }
    const Tensor answers = out.slice_rows(first, rows).slice_columns(head * size, size);
    for (int row = 0; row < rows; ++row) {
      prefetch_later_row(answers, row);
      write_output(states[row], size, answers.row(row));
    }
  });
}

}  // namespace foveal::cpu
