#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>
#include <system_error>

namespace foveal {

/// A file that is written by appending. A call gives the cause of its failure, since only the caller knows the remedy.
class WritableFile {
 public:
  enum class Symlink { kFollow, kRefuse };

  WritableFile() = default;
  WritableFile(const WritableFile&) = delete;
  WritableFile& operator=(const WritableFile&) = delete;
  ~WritableFile() { close(); }

  /// Creates the file if need be. Any file that was open before is closed.
  [[nodiscard]] std::error_code open(const std::filesystem::path& path, Symlink symlink);
  /// Gives `std::errc::file_exists` unless it is this call that creates the file.
  [[nodiscard]] std::error_code create(const std::filesystem::path& path);
  /// Creates a file in the folder that vanishes when it is closed, unless it has been given a name.
  [[nodiscard]] std::error_code open_unnamed(const std::filesystem::path& folder);
  [[nodiscard]] std::error_code give_name(const std::filesystem::path& path);

  /// After a failure, some of the bytes may be in the file.
  [[nodiscard]] std::error_code append(std::string_view bytes);
  [[nodiscard]] std::error_code truncate(std::int64_t size);
  /// Returns once the bytes are on the disk.
  [[nodiscard]] std::error_code sync();

  // The lock is the kind that Python's filelock takes. It lasts until the file is closed or the process dies.
  /// Gives `std::errc::operation_would_block` if another holds it.
  [[nodiscard]] std::error_code try_lock();
  [[nodiscard]] std::error_code lock();

  std::int64_t size() const;
  /// Whether it has been removed or replaced since it was opened. A lock on such a file excludes nobody.
  bool is_deleted() const;
  /// Whether the path still leads to it.
  bool is_at(const std::filesystem::path& path) const;

 private:
  void close();

  int descriptor_ = -1;
};

/// Whether files in the folder can be locked. Some network file systems are mounted without that.
bool has_flock(const std::filesystem::path& folder);

/// Puts the folder's list of names on the disk, where its file system can do that.
void sync_folder(const std::filesystem::path& folder);

}  // namespace foveal
