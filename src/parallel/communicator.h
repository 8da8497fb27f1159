#pragma once

#include <cstddef>
#include <vector>

#include "base/tensor.h"

namespace foveal {

/// The ranks that run one model together. Every rank makes the same calls in the same order.
class Communicator {
 public:
  virtual ~Communicator() = default;

  virtual int rank() const = 0;
  virtual int size() const = 0;

  /// Replaces each rank's values with their sum, added in the order of the ranks, so that all kinds agree bit for bit.
  virtual void all_reduce(Tensor values) = 0;
  /// Each rank has filled `columns` columns from `first_column` on, and gets the others'.
  virtual void all_gather(Tensor whole, int first_column, int columns) = 0;
  /// Gives every rank the bytes of rank 0.
  virtual void broadcast(std::vector<std::byte>& bytes) = 0;
  /// Says that this rank has failed and makes no more calls. The others' calls then fail, and none waits for ever.
  virtual void abandon() = 0;
};

}  // namespace foveal
