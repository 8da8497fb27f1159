#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "platform/mapping.h"

namespace foveal {

/// An open file. Every failure names the path and the cause.
class File {
 public:
  /// A file is watched if its owner calls `is_altered` before it trusts what it has read from a mapping. Only then does
  /// a mapping outlive a cut, as zeros.
  enum class Watched { kNo, kYes };

  explicit File(std::filesystem::path path, Watched watched = Watched::kNo);
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  const std::filesystem::path& path() const { return path_; }
  int descriptor() const { return descriptor_; }
  std::int64_t size() const { return size_; }
  /// When it last changed in any way. Unlike the time of modification, no copy carries this over.
  std::int64_t changed_ns() const { return changed_ns_; }

  /// Reads to the end, which works for pipes too, and refuses more than `max_bytes`.
  std::string read_all(std::int64_t max_bytes);

  /// Up to `bytes` bytes, which stay unread for `read_all`. Of a pipe it gives none.
  std::string peek(std::size_t bytes) const;

  /// Maps a range, which must lie inside the file. It leaves memory with the pointer's last owner.
  std::shared_ptr<const std::byte> map(std::int64_t offset, std::int64_t bytes) const;

  /// Whether it has been written or cut since it was opened, so that what was mapped cannot be trusted. Renaming or
  /// removing it does no such harm. Safe from several threads.
  bool is_altered() const;

 private:
  std::filesystem::path path_;
  int descriptor_;
  std::int64_t size_ = 0;
  std::int64_t changed_ns_ = 0;
  std::int64_t written_ns_ = 0;
  std::shared_ptr<TearHandling> tears_ = std::make_shared<TearHandling>();
};

using OpenFiles = std::vector<std::shared_ptr<const File>>;

/// Whether a path, taken from some folder, names something within it.
bool stays_inside(const std::filesystem::path& path);

inline constexpr std::int64_t kMaxTextBytes = 256 << 20;

std::string read_file(const std::filesystem::path& path, std::int64_t max_bytes = kMaxTextBytes);

}  // namespace foveal
