#pragma once

#include <fmt/format.h>

#include <limits>
#include <string>

namespace foveal {

/// The values that a number may take. NaN is in no range.
template <class T>
struct Range {
  T least = 0;
  T most = std::numeric_limits<T>::max();
  bool excludes_least = false;

  bool holds(T value) const { return (excludes_least ? value > least : value >= least) && value <= most; }

  std::string text() const {
    const bool is_open = most == std::numeric_limits<T>::max();
    if (excludes_least)
      return is_open ? fmt::format("above {}", least) : fmt::format("above {}, up to {}", least, most);
    return is_open ? fmt::format("from {} up", least) : fmt::format("from {} to {}", least, most);
  }
};

}  // namespace foveal
