#include "backend/cpu/attention_plan.h"

#include <algorithm>

#include "backend/cpu/kernels.h"
#include "base/units.h"

namespace foveal::cpu {
namespace {

constexpr int kLeastBlockQueries = 16;

/// Decoding, with or without guesses, has too few queries to share out, so it gets a task for each segment. Each such
/// task leaves a result for each query, which in a very long context would take too much memory.
bool is_split_by_segment(const SequenceRows& sequence, int group) {
  constexpr int kMostRows = 16;
  constexpr int kMostResults = 4096;
  const int queries = sequence.rows * group;
  const int segments = ceil_div(sequence.length, kSegmentTokens);
  if (segments == 1) return false;
  return queries <= kLeastBlockQueries || (sequence.rows <= kMostRows && queries * segments <= kMostResults);
}

}  // namespace

void AttentionPlan::make(const Paging& paging, int kv_heads, int group, int wanted_tasks, int tile_rows) {
  blocks.clear();
  tasks.clear();
  shares = 0;
  int queries = 0;
  for (const SequenceRows& sequence : paging.sequences) queries += sequence.rows * group * kv_heads;
  const int even =
      std::max(round_up(kLeastBlockQueries, tile_rows), queries_per_task(queries, wanted_tasks, tile_rows));
  for (const SequenceRows& sequence : paging.sequences) {
    const int total = sequence.rows * group;
    const bool split = is_split_by_segment(sequence, group);
    const int most = split ? kQueriesPerTask : even;
    for (int kv_head = 0; kv_head < kv_heads; ++kv_head) {
      // The last blocks see the most keys, so they start first.
      for (int first = round_up(total, most) - most; first >= 0; first -= most) {
        const int count = std::min(most, total - first);
        const int segments = ceil_div(paging.visible(sequence, (first + count - 1) / group), kSegmentTokens);
        for (int segment = 0; segment < (split ? segments : 1); ++segment) {
          tasks.push_back({static_cast<int>(blocks.size()), segment});
        }
        blocks.push_back({&sequence, kv_head, first, count, segments, split ? shares : -1});
        if (split) shares += segments * count;
      }
    }
  }
}

}  // namespace foveal::cpu
