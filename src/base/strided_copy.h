#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace foveal {

/// One axis of a copy. Strides are in bytes.
struct CopyAxis {
  std::int64_t count = 0;
  std::int64_t from_stride = 0;
  std::int64_t to_stride = 0;
};

/// Copies values of 1, 2 or 4 bytes between arrays whose axes lie in any two orders.
void copy_strided(const std::byte* from, std::byte* to, std::vector<CopyAxis> axes, int value_bytes);

}  // namespace foveal
