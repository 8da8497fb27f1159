#include "platform/writable_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

namespace foveal {
namespace {

std::error_code errno_unless(bool succeeded) {
  return succeeded ? std::error_code() : std::error_code(errno, std::generic_category());
}

}  // namespace

void WritableFile::close() {
  if (descriptor_ >= 0) ::close(std::exchange(descriptor_, -1));
}

std::error_code WritableFile::open(const std::filesystem::path& path, Symlink symlink) {
  close();
  const int flags = O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | (symlink == Symlink::kRefuse ? O_NOFOLLOW : 0);
  descriptor_ = ::open(path.c_str(), flags, 0666);
  return errno_unless(descriptor_ >= 0);
}

std::error_code WritableFile::create(const std::filesystem::path& path) {
  close();
  descriptor_ = ::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  return errno_unless(descriptor_ >= 0);
}

std::error_code WritableFile::open_unnamed(const std::filesystem::path& folder) {
  close();
  descriptor_ = ::open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
  return errno_unless(descriptor_ >= 0);
}

// Linking the descriptor itself, with AT_EMPTY_PATH, would need a privilege.
std::error_code WritableFile::give_name(const std::filesystem::path& path) {
  const std::string unnamed = fmt::format("/proc/self/fd/{}", descriptor_);
  return errno_unless(linkat(AT_FDCWD, unnamed.c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW) == 0);
}

std::error_code WritableFile::append(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = TEMP_FAILURE_RETRY(write(descriptor_, bytes.data(), bytes.size()));
    if (written < 0) return errno_unless(false);
    bytes.remove_prefix(written);
  }
  return {};
}

std::error_code WritableFile::truncate(std::int64_t size) { return errno_unless(ftruncate(descriptor_, size) == 0); }

std::error_code WritableFile::sync() { return errno_unless(fdatasync(descriptor_) == 0); }

std::error_code WritableFile::try_lock() { return errno_unless(flock(descriptor_, LOCK_EX | LOCK_NB) == 0); }

std::error_code WritableFile::lock() { return errno_unless(TEMP_FAILURE_RETRY(flock(descriptor_, LOCK_EX)) == 0); }

std::int64_t WritableFile::size() const {
  struct stat status{};
  fstat(descriptor_, &status);
  return status.st_size;
}

// A network file system reports a file that another machine has removed as stale.
bool WritableFile::is_deleted() const {
  struct stat status{};
  return fstat(descriptor_, &status) == 0 ? status.st_nlink == 0 : errno == ESTALE;
}

bool WritableFile::is_at(const std::filesystem::path& path) const {
  struct stat own{};
  struct stat named{};
  return fstat(descriptor_, &own) == 0 && stat(path.c_str(), &named) == 0 && own.st_dev == named.st_dev &&
         own.st_ino == named.st_ino;
}

// Locking the folder itself would prove nothing, since the kernel does that without asking its file system.
bool has_flock(const std::filesystem::path& folder) {
  std::string name = folder / ".probe-XXXXXX";
  const int descriptor = mkostemp(name.data(), O_CLOEXEC);
  if (descriptor < 0) return true;
  const bool is_locked = flock(descriptor, LOCK_EX | LOCK_NB) == 0;
  close(descriptor);
  unlink(name.c_str());
  return is_locked;
}

void sync_folder(const std::filesystem::path& folder) {
  const int descriptor = open(folder.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return;
  fsync(descriptor);
  close(descriptor);
}

}  // namespace foveal
