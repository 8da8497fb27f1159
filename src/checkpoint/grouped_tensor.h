#pragma once

#include <functional>

#include "base/lazy_tensor.h"
#include "checkpoint/checkpoint.h"

namespace foveal {

/// A slice of a quantised matrix with this layout. `map` is called at each load. It gives a tensor whose `read_groups`
/// fills whole stored rows, counted from the slice's first, and whose `bytes` may say where those are mapped.
LazyTensor slice_of_grouped(const GroupLayout& whole, const Slice& slice, const std::function<HostTensor()>& map);

}  // namespace foveal
