#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>

#include "foveal/request.h"

namespace foveal {

/// Reads a TIFF as though the file's `page` were its only one, so that no decoder walks through the others.
class TiffPageStream {
 public:
  explicit TiffPageStream(const Media& file);

  std::uint64_t directory() const { return directory_; }
  std::int64_t size() const { return std::ssize(*bytes_); }
  /// The file as it is, with the links to other pages.
  const char* data() const { return bytes_->data(); }
  std::int64_t read(void* out, std::int64_t length);
  /// As `lseek`.
  std::int64_t seek(std::int64_t offset, int whence);

 private:
  struct Patch {
    std::int64_t offset = 0;
    std::string bytes;
  };

  std::shared_ptr<const std::string> bytes_;
  std::uint64_t directory_;
  std::array<Patch, 2> links_;
  std::int64_t position_ = 0;
};

}  // namespace foveal
