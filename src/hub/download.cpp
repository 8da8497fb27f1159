#include "hub/download.h"

#include <algorithm>

#include "base/error.h"
#include "base/units.h"
#include "hub/digest.h"
#include "hub/disk.h"
#include "hub/retry.h"

namespace foveal {
namespace {

namespace fs = std::filesystem;

/// Negative if there is no such file.
std::int64_t size_of(const fs::path& path) {
  std::error_code missing;
  return static_cast<std::int64_t>(fs::file_size(path, missing));
}

/// One file on its way into the cache.
class FileDownload {
 public:
  FileDownload(const RepoCache& cache, const RemoteFile& file, const FetchOptions& options)
      : cache_(cache), file_(file), options_(options), digest_(file.hash, file.bytes) {}

  std::int64_t bytes_left() const {
    if (size_of(blob()) == file_.bytes || size_of(pointer()) == file_.bytes) return 0;
    return file_.bytes - std::clamp<std::int64_t>(size_of(partial()), 0, file_.bytes);
  }

  void run(HubClient& client, const std::function<void(std::int64_t)>& on_progress) {
    // Where a file system has no links, huggingface_hub keeps the file itself in the snapshot.
    if (!fs::is_symlink(pointer()) && is_whole(pointer())) return;

    CacheFile lock(cache_.lock(file_.hash));
    lock.lock(
        [&] { options_.on_notice(fmt::format("waiting for another program that is downloading {}", file_.name)); });
    if (!is_whole(blob())) {
      if (fs::remove(blob())) options_.on_notice(fmt::format("the cached {} is damaged; replacing it", file_.name));
      fetch_blob(client, on_progress);
    }
    cache_.link(file_.commit, file_.name, file_.hash);
  }

 private:
  fs::path blob() const { return cache_.blob(file_.hash); }
  fs::path partial() const { return cache_.blob(file_.hash + ".incomplete"); }
  fs::path pointer() const { return cache_.snapshot(file_.commit) / file_.name; }

  bool is_whole(const fs::path& path) const {
    if (size_of(path) != file_.bytes) return false;
    if (!options_.refresh) return true;
    Digest digest(file_.hash, file_.bytes);
    digest.add_file(path);
    return digest.matches();
  }

  void fetch_blob(HubClient& client, const std::function<void(std::int64_t)>& on_progress) {
    CacheFile output(partial());
    digest_.add_file(partial());
    // A second try, from the first byte, covers damage in the part that an earlier run left.
    for (int attempt = 0; attempt < 2; ++attempt) {
      receive_rest(client, output, on_progress);
      if (digest_.matches()) return output.move_to(blob());
      start_over(output);
    }
    fs::remove(partial());
    fail("{} arrived damaged twice: its checksum is not the hub's; check the proxy and HF_ENDPOINT", file_.name);
  }

  void start_over(CacheFile& output) {
    output.clear();
    digest_ = Digest(file_.hash, file_.bytes);
  }

  void receive_rest(HubClient& client, CacheFile& output, const std::function<void(std::int64_t)>& on_progress) {
    const auto store = [&](std::int64_t offset, std::string_view piece) {
      if (offset != digest_.bytes()) start_over(output);
      if (offset + std::ssize(piece) > file_.bytes) {
        start_over(output);
        fail("{} is longer than the hub said; check the proxy and HF_ENDPOINT", file_.name);
      }
      output.append(piece);
      digest_.add(piece);
      on_progress(digest_.bytes());
    };
    const auto attempt = [&] {
      if (digest_.bytes() < file_.bytes) client.read(file_, digest_.bytes(), store);
      if (digest_.bytes() < file_.bytes) {
        throw TransientError(fmt::format("{} arrived cut short; run the command again", file_.name));
      }
    };
    std::int64_t furthest = 0;
    persist(attempt, [&] { return furthest = std::max(furthest, digest_.bytes()); }, options_);
  }

  const RepoCache& cache_;
  const RemoteFile& file_;
  const FetchOptions& options_;
  Digest digest_;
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
