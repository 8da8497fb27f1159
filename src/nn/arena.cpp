#include "nn/arena.h"

namespace foveal {

Tensor Arena::take(int rows, int columns) {
  if (depth_ == levels_.size()) levels_.emplace_back();
  Level& level = levels_[depth_];
  if (const std::size_t bytes = sizeof(float) * rows * columns; bytes > level.bytes) {
    level = {};
    level = {backend_.allocate(bytes), bytes};
  }
  ++depth_;
  return Tensor::dense(reinterpret_cast<float*>(level.memory.get()), rows, columns);
}

}  // namespace foveal
