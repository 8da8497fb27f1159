#include "hub/disk.h"

#include <unistd.h>

#include <cerrno>
#include <thread>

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

CacheFile::CacheFile(fs::path path) : path_(std::move(path)) {
  fs::create_directories(path_.parent_path());
  check(file_.open(path_, WritableFile::Symlink::kRefuse));
}

void CacheFile::check(std::error_code failure) const {
  if (failure) fail_to_write(path_, failure);
}

void CacheFile::append(std::string_view bytes) { check(file_.append(bytes)); }

void CacheFile::clear() { check(file_.truncate(0)); }

void CacheFile::move_to(const fs::path& target) {
  check(file_.sync());
  std::error_code failure;
  fs::rename(path_, target, failure);
  check(failure);
}

std::int64_t size_on_disk(const fs::path& path) {
  std::error_code missing;
  return static_cast<std::int64_t>(fs::file_size(path, missing));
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
  const std::size_t thread = std::hash<std::thread::id>()(std::this_thread::get_id());
  CacheFile file(fmt::format("{}.{}.{}.tmp", path.string(), getpid(), thread));
  file.clear();
  file.append(content);
  file.move_to(path);
}

}  // namespace foveal
