#include "platform/file_status.h"

#include <sys/stat.h>

namespace foveal {

FileStatus status_of(const std::filesystem::path& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return {};
  return {.kind = S_ISREG(status.st_mode)   ? FileStatus::kRegular
                  : S_ISDIR(status.st_mode) ? FileStatus::kFolder
                                            : FileStatus::kOther,
          .changed_ns = status.st_ctim.tv_sec * 1'000'000'000 + status.st_ctim.tv_nsec};
}

}  // namespace foveal
