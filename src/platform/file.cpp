#include "platform/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>

#include "base/error.h"
#include "base/units.h"

namespace foveal {
namespace {

std::int64_t in_ns(timespec time) { return time.tv_sec * 1'000'000'000 + time.tv_nsec; }

}  // namespace

File::File(std::filesystem::path path, Watched watched)
    : path_(std::move(path)), descriptor_(open(path_.c_str(), O_RDONLY | O_CLOEXEC)) {
  if (descriptor_ < 0) {
    if (errno == EMFILE || errno == ENFILE)
      fail("cannot open {}: {}; raise ulimit -n", path_.string(), std::strerror(errno));
    refuse("cannot open {}: {}; check the path and its permissions", path_.string(), std::strerror(errno));
  }
  struct stat status{};
  fstat(descriptor_, &status);
  if (S_ISDIR(status.st_mode)) {
    close(descriptor_);
    refuse("{} is a folder; name a file", path_.string());
  }
  size_ = status.st_size;
  changed_ns_ = in_ns(status.st_ctim);
  written_ns_ = in_ns(status.st_mtim);
  if (watched == Watched::kNo) {
    tears_->last_words = fmt::format("foveal: {} was cut short or lost while it was read\n", path_.string());
  }
}

File::~File() { close(descriptor_); }

std::string File::read_all(std::int64_t max_bytes) {
  const auto check_size = [&](std::int64_t bytes) {
    if (bytes > max_bytes) {
      refuse("{} is larger than the limit of {}; use a smaller file", path_.string(), format_bytes(max_bytes));
    }
  };
  check_size(size_);
  std::string content;
  // simdjson needs some room behind a text, and adding it later would copy the whole file.
  constexpr std::int64_t kSpareBytes = 64;
  content.reserve(size_ + kSpareBytes);
  std::array<char, 1 << 16> buffer;
  while (const ssize_t count = read(descriptor_, buffer.data(), buffer.size())) {
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) fail("cannot read {}: {}", path_.string(), std::strerror(errno));
    check_size(std::ssize(content) + count);
    content.append(buffer.data(), count);
  }
  return content;
}

std::string File::peek(std::size_t bytes) const {
  std::string start(bytes, '\0');
  start.resize(std::max<ssize_t>(0, pread(descriptor_, start.data(), bytes, 0)));
  return start;
}

std::shared_ptr<const std::byte> File::map(std::int64_t offset, std::int64_t bytes) const {
  invariant(offset >= 0 && bytes > 0 && offset + bytes <= size_);
  if (auto mapped = map_range(descriptor_, offset, bytes, tears_)) return mapped;
  fail("cannot map {} of {}: {}", format_bytes(bytes), path_.string(), std::strerror(errno));
}

bool File::is_altered() const {
  struct stat status{};
  if (fstat(descriptor_, &status) == 0 && (status.st_size != size_ || in_ns(status.st_mtim) != written_ns_)) {
    tears_->is_torn = true;
  }
  return tears_->is_torn;
}

bool stays_inside(const std::filesystem::path& path) {
  return path.is_relative() && path.native().find('\0') == std::string::npos &&
         std::find(path.begin(), path.end(), "..") == path.end();
}

std::string read_file(const std::filesystem::path& path, std::int64_t max_bytes) {
  return File(path).read_all(max_bytes);
}

}  // namespace foveal
