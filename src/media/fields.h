#pragma once

#include <cstdint>
#include <string_view>

namespace foveal {

/// Reads unsigned numbers. One that runs past the end reads as 0.
struct Fields {
  std::string_view bytes;
  bool big_endian = false;

  std::uint64_t at(std::uint64_t offset, int length) const {
    if (offset > bytes.size() || bytes.size() - offset < static_cast<std::size_t>(length)) return 0;
    std::uint64_t value = 0;
    for (int i = 0; i < length; ++i) {
      value = value << 8 | static_cast<unsigned char>(bytes[offset + (big_endian ? i : length - 1 - i)]);
    }
    return value;
  }
};

}  // namespace foveal
