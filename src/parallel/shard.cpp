#include "parallel/shard.h"

#include <algorithm>
#include <cstdint>

#include "base/units.h"

namespace foveal {

Interval Shard::of(int total, int unit) const {
  if (total < ranks * unit) unit = 1;
  const std::int64_t units = ceil_div(total, unit);
  const auto start = [&](int index) { return std::min(total, static_cast<int>(units * index / ranks) * unit); };
  return {start(rank), start(rank + 1) - start(rank)};
}

Shard::Heads Shard::of_heads(int heads, int kv_heads) const {
  const int group = heads / kv_heads;
  if (ranks <= kv_heads) {
    const Interval kv = of(kv_heads);
    return {{kv.first * group, kv.count * group}, kv};
  }
  const int kv_head = rank * kv_heads / ranks;
  const int first_rank = ceil_div(kv_head * ranks, kv_heads);
  const Interval within = Shard{rank - first_rank, ceil_div((kv_head + 1) * ranks, kv_heads) - first_rank}.of(group);
  return {{kv_head * group + within.first, within.count}, {kv_head, 1}};
}

}  // namespace foveal
