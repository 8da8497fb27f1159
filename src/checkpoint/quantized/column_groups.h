#pragma once

#include <span>
#include <vector>

#include "base/grouped_weights.h"

namespace foveal::quantized {

/// A layout that puts the columns of each of a file's groups side by side. A group of the file fills one or more of
/// the layout's, and the last of those is padded.
struct ColumnGroups {
  /// `group_of_column` counts from 0 to less than `groups`.
  ColumnGroups(const GroupFormat& format, std::span<const int> group_of_column, int groups);

  GroupLayout layout;
  std::vector<int> origins;  ///< For each of the layout's groups, the file's group that gives it a scale and a zero.
};

}  // namespace foveal::quantized
