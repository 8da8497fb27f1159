#pragma once

#include <cstdint>
#include <filesystem>

#include "platform/file.h"

namespace foveal {

/// `std::filesystem` cannot tell when a file last changed in any way.
struct FileStatus {
  enum Kind { kMissing, kRegular, kFolder, kOther };

  Kind kind = kMissing;
  std::int64_t changed_ns = 0;  ///< As `File::changed_ns`.
};

/// Follows links, and does not open the file. One that cannot be reached is missing.
FileStatus status_of(const std::filesystem::path& path);

/// Until it is closed.
void mark_in_use(const File& file);
/// Also true where a file system cannot tell.
bool is_in_use(const std::filesystem::path& path);

}  // namespace foveal
