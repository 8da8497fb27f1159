#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

namespace foveal {

/// What happens when a mapped range cannot be read, because its file was cut short or its disk is gone.
struct TearHandling {
  /// If this is not empty, it goes to stderr, and SIGBUS ends the process. Otherwise the range reads as zeros.
  std::string last_words;
  std::atomic<bool> is_torn = false;
};

/// Maps a range of a file for reading, or gives null and sets errno.
std::shared_ptr<const std::byte> map_range(int descriptor, std::int64_t offset, std::int64_t bytes,
                                           const std::shared_ptr<TearHandling>& handling);

}  // namespace foveal
