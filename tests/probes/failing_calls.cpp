// Makes calls on the files under FAIL_UNDER fail: each call that FAIL_CALLS names, or else only the one whose number
// is FAIL_NUMBER. That one says its name on stderr.

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <string>

namespace {

std::atomic<int> calls = 0;

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

bool fails(const char* call, const std::filesystem::path& path) {
  if (!std::filesystem::absolute(path).native().starts_with(variable("FAIL_UNDER"))) return false;
  if (variable("FAIL_CALLS").find(call) != std::string::npos) {
    errno = ENOSYS;
    return true;
  }
  if (std::to_string(++calls) != variable("FAIL_NUMBER")) return false;
  std::fprintf(stderr, "failing %s\n", call);
  errno = EIO;
  return true;
}

bool fails(const char* call, int descriptor) {
  std::error_code closed;
  const std::filesystem::path path =
      std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(descriptor), closed);
  return path.is_absolute() && fails(call, path);
}

template <class... Arguments>
int pass_on(const char* call, Arguments... arguments) {
  return reinterpret_cast<int (*)(Arguments...)>(dlsym(RTLD_NEXT, call))(arguments...);
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's own names are reserved.
#pragma GCC visibility push(default)

extern "C" int open(const char* path, int flags, ...) {
  std::va_list more;
  va_start(more, flags);
  const mode_t mode = (flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(more, mode_t) : 0;
  va_end(more);
  return fails("open", path) ? -1 : pass_on("open", path, flags, mode);
}

// Half of the bytes reach the file, as on a disk that fills up.
extern "C" ssize_t write(int descriptor, const void* bytes, size_t count) {
  if (!fails("write", descriptor)) return pass_on("write", descriptor, bytes, count);
  pass_on("write", descriptor, bytes, count / 2);
  errno = EIO;
  return -1;
}

extern "C" int fsync(int descriptor) { return fails("fsync", descriptor) ? -1 : pass_on("fsync", descriptor); }

extern "C" int fdatasync(int descriptor) {
  return fails("fdatasync", descriptor) ? -1 : pass_on("fdatasync", descriptor);
}

extern "C" int ftruncate(int descriptor, off_t size) noexcept {
  return fails("ftruncate", descriptor) ? -1 : pass_on("ftruncate", descriptor, size);
}

extern "C" int flock(int descriptor, int kind) noexcept {
  return fails("flock", descriptor) ? -1 : pass_on("flock", descriptor, kind);
}

extern "C" int rename(const char* from, const char* to) noexcept {
  return fails("rename", to) ? -1 : pass_on("rename", from, to);
}

extern "C" int symlink(const char* target, const char* path) noexcept {
  return fails("symlink", path) ? -1 : pass_on("symlink", target, path);
}

#pragma GCC visibility pop
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
