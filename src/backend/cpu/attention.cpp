#include <algorithm>

#include "backend/cpu/cpu_backend.h"
#include "backend/cpu/tiled_cache.h"

namespace foveal::cpu {
namespace {

constexpr int kQueriesPerTask = 96;
/// A sequence with no more queries than this for each KV head, as in decoding, gets a task for each segment.
constexpr int kMostSplitQueries = 16;

/// Queries of one sequence that share a KV head, numbered token by token so that they read that head once.
struct QueryBlock {
  const SequenceRows* sequence;
  int kv_head;
  int first;
  int count;
  int segments;
  int first_share;  ///< Where its segments' results wait to be merged, or -1 if one task does them all.
};

struct Task {
  int block;
  int segment;
};

struct Workspace {
  Query queries[kQueriesPerTask];
  Attended states[kQueriesPerTask];
};

class PagedAttention {
 public:
  PagedAttention(const AttentionKernels& kernels, Tensor queries, const TiledCache& cache, int layer,
                 const Paging& paging)
      : kernels_(kernels),
        queries_(queries),
        cache_(cache),
        layer_(layer),
        paging_(paging),
        head_size_(cache.shape.head_size),
        group_(queries.columns / head_size_ / cache.shape.heads) {
    for (const SequenceRows& sequence : paging.sequences) {
      for (int head = 0; head < cache.shape.heads; ++head) plan(sequence, head);
    }
  }

  int tasks() const { return static_cast<int>(tasks_.size()); }
  int blocks() const { return static_cast<int>(blocks_.size()); }
  int shares() const { return shares_; }

  void run_task(int index, Workspace& workspace, Attended* shares, Tensor out) const {
    const auto [block_index, segment] = tasks_[index];
    const QueryBlock& block = blocks_[block_index];
    for (int i = 0; i < block.count; ++i) {
      kernels_.quantize_query(head_of(queries_, block, i), head_size_, workspace.queries[i]);
      workspace.queries[i].visible = paging_.visible(*block.sequence, (block.first + i) / group_);
    }
    if (block.first_share >= 0) {
      attend(block, segment, segment + 1, workspace.queries, shares + block.first_share + segment * block.count);
    } else {
      attend(block, 0, block.segments, workspace.queries, workspace.states);
      write(block, workspace.states, out);
    }
  }

  /// Merges left to right, as one task would have.
  void merge_block(int index, Attended* shares, Tensor out) const {
    const QueryBlock& block = blocks_[index];
    if (block.first_share < 0) return;
    Attended* states = shares + block.first_share;
    for (int segment = 1; segment < block.segments; ++segment) {
      for (int i = 0; i < block.count; ++i) kernels_.merge(states[segment * block.count + i], head_size_, states[i]);
    }
    write(block, states, out);
  }

 private:
  void plan(const SequenceRows& sequence, int kv_head) {
    const int total = sequence.rows * group_;
    // The last blocks see the most keys, so they start first.
    for (int first = round_up(total, kQueriesPerTask) - kQueriesPerTask; first >= 0; first -= kQueriesPerTask) {
      const int count = std::min(kQueriesPerTask, total - first);
      const int segments = ceil_div(paging_.visible(sequence, (first + count - 1) / group_), kSegmentTokens);
      const bool split = total <= kMostSplitQueries && segments > 1;
      for (int segment = 0; segment < (split ? segments : 1); ++segment) tasks_.push_back({blocks(), segment});
      blocks_.push_back({&sequence, kv_head, first, count, segments, split ? shares_ : -1});
      if (split) shares_ += segments * count;
    }
  }

  float* head_of(Tensor tensor, const QueryBlock& block, int index) const {
    const int query = block.first + index;
    return tensor.row(block.sequence->first_row + query / group_) +
           (block.kv_head * group_ + query % group_) * head_size_;
  }

  void attend(const QueryBlock& block, int first_segment, int end_segment, const Query* queries,
              Attended* states) const {
    for (int i = 0; i < block.count; ++i) {
      std::fill_n(states[i].sums, round_up(head_size_, kHeadUnit), 0.0F);
      states[i].peak = -1e30F;
      states[i].total = 0;
    }
    for (int index = first_segment; index < end_segment; ++index) {
      Segment segment{.first_token = index * kSegmentTokens, .head_size = head_size_};
      for (int tile = 0; tile < std::ssize(segment.tiles); ++tile) {
        const int token = std::min(segment.first_token + tile * kTileTokens, block.sequence->length - 1);
        segment.tiles[tile] = cache_.tile(layer_, block.kv_head, paging_.slot(*block.sequence, token));
      }
      kernels_.attend(segment, queries, block.count, states);
    }
  }

  void write(const QueryBlock& block, const Attended* states, Tensor out) const {
    for (int i = 0; i < block.count; ++i) {
      const float scale = 1 / states[i].total;
      std::transform(states[i].sums, states[i].sums + head_size_, head_of(out, block, i),
                     [=](float sum) { return sum * scale; });
    }
  }

  const AttentionKernels& kernels_;
  Tensor queries_;
  const TiledCache& cache_;
  int layer_;
  const Paging& paging_;
  int head_size_;
  int group_;
  std::vector<QueryBlock> blocks_;
  std::vector<Task> tasks_;
  int shares_ = 0;
};

}  // namespace

void CpuBackend::attend(Tensor queries, const KvCache& cache, int layer, const Paging& paging, Tensor out) {
  invariant(paging.block_size % kBlockUnit == 0 && out.size() == queries.size());
  const PagedAttention attention(kernels_.attention, queries, static_cast<const TiledCache&>(cache), layer, paging);
  auto* shares = reinterpret_cast<Attended*>(shared_scratch_.at_least(attention.shares() * sizeof(Attended)));
  const auto scratch = thread_scratch(sizeof(Workspace));
  pool().run(attention.tasks(), [&](int task, int thread) {
    attention.run_task(task, *reinterpret_cast<Workspace*>(scratch(thread)), shares, out);
  });
  if (attention.shares() == 0) return;
  pool().run(attention.blocks(), [&](int block, int /*thread*/) { attention.merge_block(block, shares, out); });
}

}  // namespace foveal::cpu
