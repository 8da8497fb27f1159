#include "hub/resumable_download.h"

#include <algorithm>

#include "base/error.h"
#include "hub/disk.h"
#include "hub/http.h"
#include "hub/retry.h"

namespace foveal {
namespace {

/// The part of a file that has arrived, and its checksum so far.
class PartialFile {
 public:
  PartialFile(const DownloadSource& source, const std::filesystem::path& path)
      : source_(source), file_(path), checksum_(source.make_checksum()), bytes_(checksum_->add_file(path)) {}

  void receive_rest(const FetchOptions& options, const std::function<void(std::int64_t)>& on_progress) {
    const auto on_bytes = [&](std::int64_t offset, std::string_view piece) {
      store(offset, piece);
      on_progress(bytes_);
    };
    const auto attempt = [&] {
      if (bytes_ < source_.bytes) source_.read(bytes_, on_bytes);
      if (bytes_ < source_.bytes) {
        throw TransientError(fmt::format("{} arrived cut short; run the command again", source_.name));
      }
    };
    std::int64_t furthest = 0;
    persist(attempt, [&] { return furthest = std::max(furthest, bytes_); }, options);
  }

  bool is_intact() { return bytes_ == source_.bytes && checksum_->matches(); }
  void move_to(const std::filesystem::path& target) { file_.move_to(target); }

  void start_over() {
    file_.clear();
    checksum_ = source_.make_checksum();
    bytes_ = 0;
  }

 private:
  void store(std::int64_t offset, std::string_view piece) {
    if (offset != bytes_) start_over();
    if (offset + std::ssize(piece) > source_.bytes) {
      start_over();
      fail("{} is longer than {} said; check {}", source_.name, source_.server, source_.suspects);
    }
    file_.append(piece);
    checksum_->add(piece);
    bytes_ += std::ssize(piece);
  }

  const DownloadSource& source_;
  CacheFile file_;
  std::unique_ptr<Checksum> checksum_;
  std::int64_t bytes_;
};

}  // namespace

std::filesystem::path partial_path(const std::filesystem::path& target) { return target.string() + ".incomplete"; }

std::int64_t bytes_to_download(const std::filesystem::path& target, std::int64_t bytes) {
  return bytes - std::min(std::max<std::int64_t>(size_on_disk(partial_path(target)), 0), bytes);
}

void download_resumably(const DownloadSource& source, const std::filesystem::path& target, const FetchOptions& options,
                        const std::function<void(std::int64_t)>& on_progress) {
  PartialFile partial(source, partial_path(target));
  // A second try, from the first byte, covers damage in the part that an earlier run left.
  for (int attempt = 0; attempt < 2; ++attempt) {
    partial.receive_rest(options, on_progress);
    if (partial.is_intact()) return partial.move_to(target);
    partial.start_over();
  }
  remove(partial_path(target));
  fail("{} arrived damaged twice: its checksum is not {}'s; check {}", source.name, source.server, source.suspects);
}

}  // namespace foveal
