#pragma once

#include <atomic>
#include <cstddef>
#include <functional>

namespace foveal {

/// Calls `work` for each index in turn, on so many threads of their own. It is for work that mostly waits. `tick` is
/// called on this thread, several times a second and at the end. If either throws, `stopping` is set, and the error is
/// passed on once all threads have ended.
void side_by_side(std::size_t count, int at_once, std::atomic<bool>& stopping,
                  const std::function<void(std::size_t)>& work, const std::function<void()>& tick);

}  // namespace foveal
