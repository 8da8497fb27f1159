#pragma once

#include <vector>

#include "backend/cpu/attention_parts.h"

namespace foveal::cpu {

/// Queries of one sequence that share a KV head, numbered token by token so that they read that head once.
struct QueryBlock {
  const SequenceRows* sequence;
  int kv_head;
  int first;
  int count;
  int segments;
  int first_share;        ///< Where its segments' results wait to be merged, or -1 if one task does them all.
  int segments_done = 0;  ///< The task that does the last one merges them.
};

/// How one call of attention is divided. It keeps its memory from call to call.
struct AttentionPlan {
  struct Task {
    int block;
    int segment;
  };

  /// `group` query heads share each of the `kv_heads`.
  void make(const Paging& paging, int kv_heads, int group, int wanted_tasks, int tile_rows);

  std::vector<QueryBlock> blocks;
  std::vector<Task> tasks;
  int shares = 0;
};

}  // namespace foveal::cpu
