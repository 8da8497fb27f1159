#pragma once

#include <functional>
#include <queue>
#include <vector>

#include "base/error.h"

namespace foveal {

/// Hands out the KV cache's blocks, lowest first, so that memory which has been touched is used again before more is.
class BlockPool {
 public:
  explicit BlockPool(int blocks) : blocks_(blocks) {}

  int free() const { return blocks_ - first_untouched_ + static_cast<int>(returned_.size()); }

  int take() {
    invariant(free() > 0);
    if (returned_.empty()) return first_untouched_++;
    const int block = returned_.top();
    returned_.pop();
    return block;
  }

  void give_back(int block) { returned_.push(block); }

 private:
  int blocks_;
  int first_untouched_ = 0;
  std::priority_queue<int, std::vector<int>, std::greater<>> returned_;
};

}  // namespace foveal
