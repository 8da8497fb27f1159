#include "backend/cpu/attention_plan.h"

#include <algorithm>

#include "backend/cpu/kernels.h"
#include "base/units.h"

namespace foveal::cpu {
namespace {

/// A sequence with no more queries than this for each KV head, as in decoding, gets a task for each segment.
constexpr int kMostSplitQueries = 16;

}  // namespace

void AttentionPlan::make(const Paging& paging, int kv_heads, int group, int wanted_tasks, int tile_rows) {
  blocks.clear();
  tasks.clear();
  shares = 0;
  int queries = 0;
  for (const SequenceRows& sequence : paging.sequences) queries += sequence.rows * group * kv_heads;
  const int most = std::max(round_up(kMostSplitQueries, tile_rows), queries_per_task(queries, wanted_tasks, tile_rows));
  for (const SequenceRows& sequence : paging.sequences) {
    const int total = sequence.rows * group;
    for (int kv_head = 0; kv_head < kv_heads; ++kv_head) {
      // The last blocks see the most keys, so they start first.
      for (int first = round_up(total, most) - most; first >= 0; first -= most) {
        const int count = std::min(most, total - first);
        const int segments = ceil_div(paging.visible(sequence, (first + count - 1) / group), kSegmentTokens);
        const bool split = total <= kMostSplitQueries && segments > 1;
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
