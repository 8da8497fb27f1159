#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/lazy_tensor.h"
#include "platform/file.h"

namespace foveal {

using Shape = std::vector<std::int64_t>;

/// A part of a tensor, seen as a matrix: its first axis by all the others. A vector is one row.
struct Slice {
  int first_row = 0;
  int rows = 0;
  int first_column = 0;
  int columns = 0;
  std::optional<int> matrix;  ///< Makes the first axis a stack of matrices, and the slice a part of this one.

  static Slice whole(const Shape& shape, std::optional<int> matrix = {});
};

/// A model's tensors, under their Hugging Face names.
class Checkpoint {
 public:
  virtual ~Checkpoint() = default;

  /// What errors call it.
  virtual std::string name() const = 0;
  /// Changes whenever the tensors may have.
  virtual std::string fingerprint() const = 0;
  /// The files that its tensors may still be mapped from after they are loaded.
  virtual OpenFiles mapped_files() const { return {}; }
  /// The names of all its tensors.
  virtual std::vector<std::string> tensors() const = 0;
  /// Empty if there is no such tensor.
  virtual std::optional<Shape> shape(const std::string& tensor) const = 0;
  /// Refuses a tensor that is missing or has another shape.
  virtual void expect(const std::string& tensor, const Shape& expected) const;
  /// What errors call a tensor.
  virtual std::string stored_as(const std::string& tensor) const { return tensor; }
  /// The checkpoint must outlive the result, though not what that loads.
  virtual LazyTensor read(const std::string& tensor, const Slice& slice) const = 0;
};

}  // namespace foveal
