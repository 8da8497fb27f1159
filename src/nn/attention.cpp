#include "nn/attention.h"

namespace foveal {

void norm_rope_cache(Step& s, Tensor qkv, const HeadNorms& norms, int layer, Tensor queries) {
  const int kv_width = (qkv.columns - queries.columns) / 2;
  s.backend.norm_rope_cache({.queries = qkv.slice_columns(0, queries.columns),
                             .keys = qkv.slice_columns(queries.columns, kv_width),
                             .values = qkv.slice_columns(queries.columns + kv_width, kv_width),
                             .slots = s.slots,
                             .rotation = s.rotation,
                             .query_gain = norms.query_gain.tensor(),
                             .key_gain = norms.key_gain.tensor(),
                             .epsilon = norms.epsilon},
                            *s.cache, layer, queries);
}

Tensor attend(Step& s, Tensor queries, int layer) {
  const Tensor out = s.arena.take(queries.rows, queries.columns);
  s.backend.attend(queries, *s.cache, layer, s.paging, out);
  return out;
}

}  // namespace foveal
