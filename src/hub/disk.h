#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>
#include <system_error>

#include "platform/writable_file.h"

namespace foveal {

/// Reports that the cache cannot be written, with a remedy that suits the cause.
[[noreturn]] void fail_to_write(const std::filesystem::path& path, std::error_code cause);

/// A file of the cache, open for appending. It and its folders are created if need be.
class CacheFile {
 public:
  explicit CacheFile(std::filesystem::path path);

  void append(std::string_view bytes);
  void clear();

  /// Moves the file once its bytes are on the disk, so that not even a power cut leaves a part of it at `target`.
  void move_to(const std::filesystem::path& target);

 private:
  void check(std::error_code failure) const;

  std::filesystem::path path_;
  WritableFile file_;
};

/// Negative if there is no such file.
std::int64_t size_on_disk(const std::filesystem::path& path);

/// Fails if the folder's disk lacks room, naming the variable that moves it.
void check_space(const std::filesystem::path& folder, std::int64_t bytes, std::string_view variable);

/// Replaces the file in one step.
void write_whole(const std::filesystem::path& path, std::string_view content);

}  // namespace foveal
