#include "hub/download.h"

#include <functional>

#include "base/error.h"
#include "hub/disk.h"
#include "hub/lock.h"
#include "hub/resumable_download.h"

namespace foveal {
namespace {

namespace fs = std::filesystem;

/// One file on its way into the cache.
class FileDownload {
 public:
  FileDownload(const RepoCache& cache, const RemoteFile& file, const FetchOptions& options)
      : cache_(cache), file_(file), options_(options) {}

  std::int64_t bytes_left() const {
    if (size_on_disk(blob()) == file_.bytes || size_on_disk(pointer()) == file_.bytes) return 0;
    return bytes_to_download(blob(), file_.bytes);
  }

  void run(HubClient& client, const std::function<void(std::int64_t)>& on_progress) {
    // Where a file system has no links, huggingface_hub keeps the file itself in the snapshot.
    const auto is_in_snapshot = [&] { return !fs::is_symlink(pointer()) && is_whole(pointer()); };
    if (is_in_snapshot()) return;

    const CacheLock lock(cache_.lock(file_.hash), [&] {
      options_.on_notice(fmt::format("waiting for another program that is downloading {}", file_.name));
    });
    if (is_in_snapshot()) return;
    const bool is_new = !is_whole(blob());
    if (is_new) {
      if (fs::remove(blob())) options_.on_notice(fmt::format("the cached {} is damaged; replacing it", file_.name));
      download_resumably(source(client), blob(), options_, on_progress);
    }
    cache_.link(file_.commit, file_.name, file_.hash, is_new);
  }

 private:
  fs::path blob() const { return cache_.blob(file_.hash); }
  fs::path pointer() const { return cache_.snapshot(file_.commit) / file_.name; }

  bool is_whole(const fs::path& path) const {
    if (size_on_disk(path) != file_.bytes) return false;
    if (!options_.refresh) return true;
    HubChecksum checksum(file_.hash, file_.bytes);
    checksum.add_file(path);
    return checksum.matches();
  }

  DownloadSource source(HubClient& client) const {
    return {.name = file_.name,
            .bytes = file_.bytes,
            .read = std::bind_front(&HubClient::read, &client, file_),
            .make_checksum = [this] { return std::make_unique<HubChecksum>(file_.hash, file_.bytes); },
            .server = "the hub",
            .suspects = "the proxy and HF_ENDPOINT"};
  }

  const RepoCache& cache_;
  const RemoteFile& file_;
  const FetchOptions& options_;
};

}  // namespace

void download(HubClient& client, const RepoCache& cache, const std::vector<RemoteFile>& files,
              const FetchOptions& options) {
  std::int64_t total = 0;
  std::int64_t left = 0;
  for (const RemoteFile& file : files) {
    total += file.bytes;
    left += FileDownload(cache, file, options).bytes_left();
  }
  check_space(cache.folder().parent_path(), left, "HF_HUB_CACHE");

  std::int64_t done = 0;
  for (const RemoteFile& file : files) {
    FileDownload(cache, file, options).run(client, [&](std::int64_t bytes) {
      options.on_progress(done + bytes, total);
    });
    done += file.bytes;
  }
}

}  // namespace foveal
