#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>

namespace foveal {

/// An open file. Every failure names the path and the cause.
class File {
 public:
  explicit File(std::filesystem::path path);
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

 private:
  std::filesystem::path path_;
  int descriptor_;
  std::int64_t size_ = 0;
  std::int64_t changed_ns_ = 0;
};

/// Whether a path, taken from some folder, names something within it.
bool stays_inside(const std::filesystem::path& path);

inline constexpr std::int64_t kMaxTextBytes = 256 << 20;

std::string read_file(const std::filesystem::path& path, std::int64_t max_bytes = kMaxTextBytes);

}  // namespace foveal
