#pragma once

namespace foveal {

struct Interval {
  int first = 0;
  int count = 0;
};

/// One rank's place among those that share a model.
struct Shard {
  /// Its part of `total` things, in whole `unit`s where there are enough of those. Parts differ by a unit at most.
  Interval of(int total, int unit = 1) const;

  struct Heads {
    Interval queries;
    Interval kv;
  };

  /// Whole groups of heads. With more ranks than groups, several share one and each keeps a copy of its KV head.
  Heads of_heads(int heads, int kv_heads) const;

  int rank = 0;
  int ranks = 1;
};

}  // namespace foveal
