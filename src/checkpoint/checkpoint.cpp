#include "checkpoint/checkpoint.h"

#include <fmt/ranges.h>

#include <functional>
#include <numeric>

#include "base/error.h"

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

void Checkpoint::expect(const std::string& tensor, const Shape& expected) const {
  const std::optional<Shape> found = shape(tensor);
  if (!found) {
    refuse("{} has no tensor {}, which its config calls for; use the config and the weights of one whole model", name(),
           stored_as(tensor));
  }
  if (*found != expected) {
    refuse("in {}, {} has the shape [{}] where config.json means [{}]; use the config that came with the weights",
           name(), stored_as(tensor), fmt::join(*found, ", "), fmt::join(expected, ", "));
  }
}

}  // namespace foveal
