#include "jobs/output_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>
#include <utility>

#include "base/error.h"

namespace foveal::jobs {

OutputFile::OutputFile(std::filesystem::path path) : path_(std::move(path)) {
  if (std::error_code missing; exists(path_, missing) && !is_regular_file(path_)) {
    refuse("{} is not an ordinary file; name one that can be written and read again", path_.string());
  }
  descriptor_ = open(path_.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
  if (descriptor_ < 0) refuse("cannot write {}: {}", path_.string(), std::strerror(errno));
  const bool is_held = flock(descriptor_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  struct stat status{};
  fstat(descriptor_, &status);
  size_ = status.st_size;
  // Without a link, its last holder replaced it just before we had the lock.
  if (is_held || status.st_nlink == 0) {
    close(descriptor_);
    refuse("another job is writing {}; wait for it, or name another file", path_.string());
  }
  sync_folder();
}

OutputFile::~OutputFile() { close(descriptor_); }

void OutputFile::check(bool succeeded) const {
  if (succeeded) return;
  fail("cannot write {}: {}; what is done is kept, so make room and run the same command again", path_.string(),
       std::strerror(errno));
}

void OutputFile::append(std::string_view bytes) {
  for (std::string_view rest = bytes; !rest.empty();) {
    const ssize_t written = TEMP_FAILURE_RETRY(write(descriptor_, rest.data(), rest.size()));
    if (const int cause = errno; written < 0) {
      truncate(size_);
      errno = cause;
    }
    check(written >= 0);
    rest.remove_prefix(written);
  }
  size_ += std::ssize(bytes);
}

void OutputFile::truncate(std::int64_t size) { check(ftruncate(descriptor_, size_ = size) == 0); }

void OutputFile::sync() { check(fdatasync(descriptor_) == 0); }

void OutputFile::sync_folder() const {
  const int folder = open(absolute(path_).parent_path().c_str(), O_RDONLY | O_CLOEXEC);
  fsync(folder);
  close(folder);
}

void OutputFile::move_to(const std::filesystem::path& target) {
  if (struct stat old{}; stat(target.c_str(), &old) == 0) fchmod(descriptor_, old.st_mode);
  sync();
  check(rename(path_.c_str(), target.c_str()) == 0);
  path_ = target;
  sync_folder();
}

Replacement::Replacement(const std::filesystem::path& target)
    : target_(weakly_canonical(absolute(target))),
      file_(target_.parent_path() / ("." + target_.filename().string() + ".partial")) {
  file_.truncate(0);
}

Replacement::~Replacement() {
  if (file_.path() != target_) unlink(file_.path().c_str());
}

void Replacement::append(std::string_view bytes) {
  constexpr std::size_t kBufferBytes = 1 << 16;
  if (buffer_.append(bytes).size() >= kBufferBytes) file_.append(std::exchange(buffer_, {}));
}

void Replacement::finish() {
  if (std::error_code missing; exists(target_, missing) && !is_regular_file(target_))
    refuse("{} is not an ordinary file; name one", target_.string());
  file_.append(buffer_);
  file_.move_to(target_);
}

}  // namespace foveal::jobs
