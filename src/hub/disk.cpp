#include "hub/disk.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

#include "base/error.h"
#include "base/units.h"
#include "foveal/packed.h"

namespace foveal {

namespace fs = std::filesystem;

void fail_to_write(const fs::path& path, std::error_code cause) {
  const bool is_full = cause.value() == ENOSPC || cause.value() == EDQUOT || cause.value() == EFBIG;
  const bool is_bucket_copy = path.native().starts_with((packed_cache_folder() / "gs/").native());
  fail("cannot write {}: {}; {}, or set {} to another folder", path.string(), cause.message(),
       is_full ? "free some disk space and run the command again" : "check the cache's permissions",
       is_bucket_copy ? "FOVEAL_CACHE" : "HF_HUB_CACHE");
}

CacheFile::CacheFile(fs::path path) : path_(std::move(path)) { open(); }

CacheFile::~CacheFile() { close(descriptor_); }

void CacheFile::open() {
  fs::create_directories(path_.parent_path());
  descriptor_ = ::open(path_.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0666);
  check(descriptor_ >= 0);
}

void CacheFile::check(bool succeeded) const {
  if (!succeeded) fail_to_write(path_, {errno, std::generic_category()});
}

void CacheFile::append(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = TEMP_FAILURE_RETRY(write(descriptor_, bytes.data(), bytes.size()));
    check(written >= 0);
    bytes.remove_prefix(written);
  }
}

void CacheFile::clear() { check(ftruncate(descriptor_, 0) == 0); }

void CacheFile::move_to(const fs::path& target) {
  check(fsync(descriptor_) == 0 && std::rename(path_.c_str(), target.c_str()) == 0);
}

void CacheFile::lock(const std::function<void()>& on_wait) {
  while (true) {
    if (flock(descriptor_, LOCK_EX | LOCK_NB) != 0) {
      check(errno == EWOULDBLOCK);
      on_wait();
      check(TEMP_FAILURE_RETRY(flock(descriptor_, LOCK_EX)) == 0);
    }
    // Some versions of filelock delete the file as they release it, and a lock on a deleted file excludes nobody.
    struct stat status{};
    check(fstat(descriptor_, &status) == 0);
    if (status.st_nlink > 0) return;
    close(descriptor_);
    descriptor_ = -1;
    open();
  }
}

void check_space(const fs::path& folder, std::int64_t bytes, std::string_view variable) {
  fs::create_directories(folder);
  const fs::space_info space = fs::space(folder);
  // Some network file systems report no size at all.
  if (space.capacity > 0 && space.available < static_cast<std::uintmax_t>(bytes)) {
    fail("the download needs {} of disk space and {} has {}; free some, or set {} to another folder",
         format_bytes(bytes), folder.string(), format_bytes(static_cast<std::int64_t>(space.available)), variable);
  }
}

void write_whole(const fs::path& path, std::string_view content) {
  CacheFile file(fmt::format("{}.{}.{}.tmp", path.string(), getpid(), gettid()));
  file.clear();
  file.append(content);
  file.move_to(path);
}

}  // namespace foveal
