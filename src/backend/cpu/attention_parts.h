#pragma once

#include <algorithm>

#include "backend/attention.h"
#include "backend/cpu/kernels.h"
#include "base/units.h"

// What attention in the decoder and in a tower have in common.

namespace foveal::cpu {

inline constexpr int kQueriesPerTask = 96;

/// A task's queries share each segment while it is in the cache, so they are fewer only to give enough tasks.
inline int queries_per_task(int queries, int wanted_tasks, int tile_rows) {
  return std::clamp(queries / wanted_tasks / tile_rows, 1, kQueriesPerTask / tile_rows) * tile_rows;
}

inline HeadTransform transform_of(const Projections& input, Tensor gain, int row, int head_size) {
  return {gain.data, input.epsilon, input.rotation ? input.rotation.row(row) : nullptr, head_size,
          input.rotation.columns};
}

inline void clear(Attended& state, int head_size) {
  std::fill_n(state.sums, round_up(head_size, kHeadUnit), 0.0F);
  state.peak = -1e30F;
  state.total = 0;
}

inline void write_output(const Attended& state, int head_size, float* out) {
  std::transform(state.sums, state.sums + head_size, out, [scale = 1 / state.total](float sum) { return sum * scale; });
}

}  // namespace foveal::cpu
