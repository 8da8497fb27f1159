#pragma once

#include <optional>
#include <string>
#include <vector>

#include "checkpoint/checkpoint.h"

namespace foveal {

/// A tensor in some checkpoint, or one expert's matrix out of a fused one.
struct StoredTensor {
  static StoredTensor whole(const Checkpoint& checkpoint, const std::string& name);

  LazyTensor read(const Slice& slice) const;

  const Checkpoint* checkpoint = nullptr;
  std::string name;
  Shape shape;  ///< An expert's matrix has a row for each output.
  std::optional<int> expert;
  int first_output = 0;
  bool has_inputs_first = false;
};

/// The matrices in a tensor of fused experts, expert by expert, in the order of `matrices_of_expert`. Empty if the
/// tensor is no such thing.
std::vector<StoredTensor> split_experts(const Checkpoint& checkpoint, const std::string& name);

}  // namespace foveal
