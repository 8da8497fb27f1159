#include <algorithm>
#include <atomic>

#include "backend/cpu/cpu_backend.h"
#include "backend/cpu/formats.h"
#include "backend/cpu/kernels/simd.h"
#include "backend/cpu/tiled_cache.h"
#include "backend/cpu/tower_cache.h"

namespace foveal::cpu {
namespace {

struct Workspace {
  Query queries[kQueriesPerTask];
  Attended states[kQueriesPerTask];
};

class PagedAttention {
 public:
  PagedAttention(const AttentionKernels& kernels, Tensor queries, const TiledCache& cache, int layer,
                 const Paging& paging, AttentionPlan& plan, int wanted_tasks)
      : kernels_(kernels),
        queries_(queries),
        cache_(cache),
        layer_(layer),
        paging_(paging),
        head_size_(cache.shape.head_size),
        group_(queries.columns / head_size_ / cache.shape.heads),
        plan_(plan) {
    plan.make(paging, cache.shape.heads, group_, wanted_tasks, kernels.tile_rows);
  }

  void run_task(int index, Workspace& workspace, Attended* shares, Tensor out) const {
    const auto [block_index, segment] = plan_.tasks[index];
    QueryBlock& block = plan_.blocks[block_index];
    for (int i = 0; i < block.count; ++i) {
      prefetch_head(queries_, block, i);
      kernels_.quantize_query(head_of(queries_, block, i), head_size_, workspace.queries[i]);
      workspace.queries[i].visible = paging_.visible(*block.sequence, (block.first + i) / group_);
    }
    const AttentionPlan::Task next = plan_.tasks[std::min<std::size_t>(index + 1, plan_.tasks.size() - 1)];
    if (block.first_share >= 0) {
      Attended* states = shares + block.first_share;
      attend(block, segment, segment + 1, next, workspace.queries, states + segment * block.count);
      if (++std::atomic_ref(block.segments_done) == block.segments) merge(block, states, out);
    } else {
      attend(block, 0, block.segments, next, workspace.queries, workspace.states);
      write(block, workspace.states, out);
    }
  }

 private:
  /// Merges left to right, as one task would have.
  void merge(const QueryBlock& block, Attended* states, Tensor out) const {
    for (int segment = 1; segment < block.segments; ++segment) {
      for (int i = 0; i < block.count; ++i) kernels_.merge(states[segment * block.count + i], head_size_, states[i]);
    }
    write(block, states, out);
  }

  float* head_of(Tensor tensor, const QueryBlock& block, int index) const {
    const int query = block.first + index;
    return tensor.row(block.sequence->first_row + query / group_) +
           (block.kv_head * group_ + query % group_) * head_size_;
  }

  /// Asks for a head some way after `index`: they lie too far apart for the CPU to foresee.
  /// Unless it is inlined, GCC finds that it has no effect, and drops the call.
  FOVEAL_INLINE void prefetch_head(Tensor tensor, const QueryBlock& block, int index) const {
    constexpr int kHeadsAhead = 8;
    const float* head = head_of(tensor, block, std::min(index + kHeadsAhead, block.count - 1));
    prefetch(head, head_size_ * int{sizeof(float)});
  }

  void find_tiles(const QueryBlock& block, int segment, std::span<const std::byte*> tiles) const {
    for (int tile = 0; tile < std::ssize(tiles); ++tile) {
      const int token = std::min(segment * kSegmentTokens + tile * kTileTokens, block.sequence->length - 1);
      tiles[tile] = cache_.tile(layer_, block.kv_head, paging_.slot(*block.sequence, token));
    }
  }

  void attend(const QueryBlock& block, int first_segment, int end_segment, AttentionPlan::Task next,
              const Query* queries, Attended* states) const {
    for (int i = 0; i < block.count; ++i) clear(states[i], head_size_);
    for (int index = first_segment; index < end_segment; ++index) {
      Segment segment{
          .first_token = index * kSegmentTokens, .head_size = head_size_, .streams = block.first_share >= 0};
      find_tiles(block, index, segment.tiles);
      find_tiles(plan_.blocks[next.block], next.segment, segment.next_tiles);
      kernels_.attend(segment, queries, block.count, states);
    }
  }

  void write(const QueryBlock& block, const Attended* states, Tensor out) const {
    for (int i = 0; i < block.count; ++i) {
      prefetch_head(out, block, i);
      write_output(states[i], head_size_, head_of(out, block, i));
    }
  }

  const AttentionKernels& kernels_;
  Tensor queries_;
  const TiledCache& cache_;
  int layer_;
  const Paging& paging_;
  int head_size_;
  int group_;
  AttentionPlan& plan_;
};

Profiler::Work work_of(Tensor queries, const KvShape& shape, const Paging& paging) {
  Profiler::Work work{paging.causal ? "causal attention" : "attention",
                      kInt16.name,
                      queries.rows,
                      {queries.columns / shape.head_size, shape.head_size}};
  for (const SequenceRows& sequence : paging.sequences) {
    const double mean_visible = (paging.visible(sequence, 0) + sequence.length) / 2.0;
    work.operations += 4 * mean_visible * sequence.rows * queries.columns;
    work.bytes += static_cast<double>(CpuBackend::kv_bytes({1, shape.heads, shape.head_size, sequence.length}));
  }
  return work;
}

}  // namespace

void CpuBackend::attend(Tensor queries, const KvCache& cache, int layer, const Paging& paging, Tensor out) {
  invariant(paging.block_size % kBlockUnit == 0 && out.size() == queries.size());
  if (const auto* tower = dynamic_cast<const TowerCache*>(&cache)) return attend_in_tower(queries, *tower, paging, out);
  const Profiler::Timer timer(profiler_, work_of(queries, cache.shape, paging));
  AttentionPlan& plan = attention_plan_;
  const PagedAttention attention(kernels_.attention, queries, static_cast<const TiledCache&>(cache), layer, paging,
                                 plan, pool().ample_tasks());
  auto* shares = reinterpret_cast<Attended*>(shared_scratch_.at_least(plan.shares * sizeof(Attended)));
  const auto scratch = thread_scratch(sizeof(Workspace));
  pool().run(static_cast<int>(plan.tasks.size()), [&](int task, int thread) {
    attention.run_task(task, *reinterpret_cast<Workspace*>(scratch(thread)), shares, out);
  });
}

}  // namespace foveal::cpu
