#include "checkpoint/checkpoint.h"

#include <functional>
#include <numeric>

namespace foveal {

Slice Slice::whole(const Shape& shape, std::optional<int> matrix) {
  if (matrix) {
    Slice slice = whole({shape.begin() + 1, shape.end()});
    slice.matrix = matrix;
    return slice;
  }
  const bool is_matrix = shape.size() > 1;
  const std::int64_t columns =
      std::accumulate(shape.begin() + (is_matrix ? 1 : 0), shape.end(), std::int64_t{1}, std::multiplies());
  return {.rows = is_matrix ? static_cast<int>(shape[0]) : 1, .columns = static_cast<int>(columns)};
}

}  // namespace foveal
