#pragma once

#include <cstddef>
#include <cstdint>

#include "platform/memory.h"

namespace foveal {

struct Size {
  int width = 0;
  int height = 0;

  std::int64_t area() const { return std::int64_t{width} * height; }
  bool operator==(const Size&) const = default;
};

/// 8-bit RGB pixels, row after row. A new image's pixels are not initialised.
class Image {
 public:
  static constexpr int kChannels = 3;

  explicit Image(Size size) : size_(size), bytes_(allocate_memory(bytes())) {}
  Image(Image&&) = default;
  Image& operator=(Image&&) = default;

  Size size() const { return size_; }
  std::size_t row_bytes() const { return static_cast<std::size_t>(size_.width) * kChannels; }
  std::size_t bytes() const { return row_bytes() * size_.height; }
  std::uint8_t* row(int y) { return reinterpret_cast<std::uint8_t*>(bytes_.get()) + y * row_bytes(); }
  const std::uint8_t* row(int y) const { return reinterpret_cast<const std::uint8_t*>(bytes_.get()) + y * row_bytes(); }

 private:
  Size size_;
  Memory bytes_;  ///< malloc would keep a freed frame for each thread that ever decoded one.
};

}  // namespace foveal
