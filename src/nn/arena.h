#pragma once

#include <vector>

#include "backend/backend.h"

namespace foveal {

/// A stack of activations. The memory at each depth is kept, so steps that grow no larger allocate nothing.
class Arena {
 public:
  /// Gives back what was taken during its life.
  class Scope {
   public:
    explicit Scope(Arena& arena) : arena_(arena), depth_(arena.depth_) {}
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() { arena_.depth_ = depth_; }

   private:
    Arena& arena_;
    std::size_t depth_;
  };

  explicit Arena(Backend& backend) : backend_(backend) {}

  Tensor take(int rows, int columns);

  /// Gives back everything.
  void clear() { depth_ = 0; }

 private:
  struct Level {
    Memory memory;
    std::size_t bytes = 0;
  };

  Backend& backend_;
  std::vector<Level> levels_;
  std::size_t depth_ = 0;
};

}  // namespace foveal
