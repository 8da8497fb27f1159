#include "platform/file_status.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

namespace foveal {

FileStatus status_of(const std::filesystem::path& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return {};
  return {.kind = S_ISREG(status.st_mode)   ? FileStatus::kRegular
                  : S_ISDIR(status.st_mode) ? FileStatus::kFolder
                                            : FileStatus::kOther,
          .changed_ns = status.st_ctim.tv_sec * 1'000'000'000 + status.st_ctim.tv_nsec};
}

void mark_in_use(const File& file) { flock(file.descriptor(), LOCK_SH | LOCK_NB); }

bool is_in_use(const std::filesystem::path& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return true;
  const bool is_locked = flock(descriptor, LOCK_EX | LOCK_NB) != 0;
  close(descriptor);
  return is_locked;
}

}  // namespace foveal
