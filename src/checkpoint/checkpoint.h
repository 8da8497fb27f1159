#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/host_tensor.h"

namespace foveal {

using Shape = std::vector<std::int64_t>;

/// A part of a tensor, seen as a matrix: its first axis by all the others. A vector is one row.
struct Slice {
  int first_row = 0;
  int rows = 0;
  int first_column = 0;
  int columns = 0;

  static Slice whole(const Shape& shape);
};

/// A model's tensors, under their Hugging Face names.
class Checkpoint {
 public:
  virtual ~Checkpoint() = default;

  /// What errors call it.
  virtual std::string name() const = 0;
  /// Changes whenever the tensors may have.
  virtual std::string fingerprint() const = 0;
  /// Empty if there is no such tensor.
  virtual std::optional<Shape> shape(const std::string& tensor) const = 0;
  /// Touches only the slice's bytes.
  virtual HostTensor read(const std::string& tensor, const Slice& slice) const = 0;
};

}  // namespace foveal
