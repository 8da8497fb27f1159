#include "jobs/output_file.h"

#include <utility>

#include "base/error.h"

namespace foveal::jobs {

OutputFile::OutputFile(std::filesystem::path path, Durable durable) : path_(std::move(path)), durable_(durable) {
  if (std::error_code missing; exists(path_, missing) && !is_regular_file(path_)) {
    refuse("{} is not an ordinary file; name one that can be written and read again", path_.string());
  }
  if (const std::error_code failure = file_.open(path_, WritableFile::Symlink::kFollow)) {
    refuse("cannot write {}: {}", path_.string(), failure.message());
  }
  // A file system without locks is no reason to refuse. A deleted file was replaced by its last holder just now.
  if (file_.try_lock() == std::errc::operation_would_block || file_.is_deleted()) {
    refuse("another job is writing {}; wait for it, or name another file", path_.string());
  }
  size_ = file_.size();
  if (durable_ == Durable::kYes) sync_folder(absolute(path_).parent_path());
}

void OutputFile::check_untouched() const {
  const bool is_there = file_.is_at(path_);
  if (is_there && file_.size() == size_) return;
  std::error_code missing;
  const char* change = file_.size() < size_ ? "cut short" : "added to";
  if (!is_there) change = exists(path_, missing) ? "replaced, as an editor or `sed -i` does," : "removed or moved";
  fail("{} was {} while foveal wrote it; run the same command again to go on from what it holds now", path_.string(),
       change);
}

void OutputFile::check(std::error_code failure) const {
  if (!failure) return;
  fail("cannot write {}: {}; what is done is kept, so make room and run the same command again", path_.string(),
       failure.message());
}

void OutputFile::append(std::string_view bytes) {
  check_untouched();
  const std::error_code failure = file_.append(bytes);
  if (failure) truncate(size_);
  check(failure);
  size_ += std::ssize(bytes);
}

void OutputFile::truncate(std::int64_t size) { check(file_.truncate(size_ = size)); }

void OutputFile::sync() {
  if (durable_ == Durable::kYes) check(file_.sync());
}

void OutputFile::move_to(const std::filesystem::path& target) {
  std::error_code ignored;
  if (const auto old = status(target, ignored); exists(old)) permissions(path_, old.permissions(), ignored);
  sync();
  std::error_code failure;
  rename(path_, target, failure);
  check(failure);
  path_ = target;
  if (durable_ == Durable::kYes) sync_folder(absolute(path_).parent_path());
}

Replacement::Replacement(const std::filesystem::path& target, OutputFile::Durable durable)
    : target_(weakly_canonical(absolute(target))),
      file_(target_.parent_path() / ("." + target_.filename().string() + ".partial"), durable) {
  file_.truncate(0);
}

Replacement::~Replacement() {
  if (std::error_code ignored; file_.path() != target_) remove(file_.path(), ignored);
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
