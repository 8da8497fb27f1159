#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

namespace foveal::jobs {

/// A file that only this process writes, by appending. It is created if need be.
class OutputFile {
 public:
  /// Refuses one that another process holds.
  explicit OutputFile(std::filesystem::path path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  const std::filesystem::path& path() const { return path_; }
  std::int64_t size() const { return size_; }

  /// If that fails, the file is as it was.
  void append(std::string_view bytes);
  void truncate(std::int64_t size);
  /// Returns once it is all on the disk.
  void sync();
  /// Takes the place of another file, in one step that not even a power cut can split.
  void move_to(const std::filesystem::path& target);

 private:
  void check(bool succeeded) const;
  void sync_folder() const;

  std::filesystem::path path_;
  int descriptor_ = -1;
  std::int64_t size_ = 0;
};

/// Written under another name until `finish`, so that a file is never seen in part.
class Replacement {
 public:
  explicit Replacement(const std::filesystem::path& target);
  ~Replacement();

  void append(std::string_view bytes);
  void finish();

 private:
  std::filesystem::path target_;
  OutputFile file_;
  std::string buffer_;
};

}  // namespace foveal::jobs
