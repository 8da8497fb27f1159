#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "platform/writable_file.h"

namespace foveal::jobs {

/// A file that only this process writes, by appending. It is created if need be.
class OutputFile {
 public:
  /// Whether what is written must outlast a power cut. That costs two waits for the disk.
  enum class Durable { kYes, kNo };

  /// Refuses one that another process holds.
  explicit OutputFile(std::filesystem::path path, Durable durable = Durable::kYes);

  const std::filesystem::path& path() const { return path_; }
  std::int64_t size() const { return size_; }

  /// Fails if another program has removed, replaced, cut or added to it.
  void check_untouched() const;

  /// If that fails, the file is as it was.
  void append(std::string_view bytes);
  void truncate(std::int64_t size);
  /// Returns once it is all on the disk.
  void sync();
  /// Takes the place of another file, in one step that not even a power cut can split.
  void move_to(const std::filesystem::path& target);

 private:
  void check(std::error_code failure) const;

  std::filesystem::path path_;
  Durable durable_;
  WritableFile file_;
  std::int64_t size_ = 0;
};

/// Written under another name until `finish`, so that a file is never seen in part.
class Replacement {
 public:
  explicit Replacement(const std::filesystem::path& target, OutputFile::Durable durable = OutputFile::Durable::kYes);
  ~Replacement();

  void append(std::string_view bytes);
  void finish();

 private:
  std::filesystem::path target_;
  OutputFile file_;
  std::string buffer_;
};

}  // namespace foveal::jobs
