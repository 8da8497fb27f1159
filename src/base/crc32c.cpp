#include "base/crc32c.h"

#include <array>
#include <cstring>

namespace foveal {
namespace {

/// Table n has each byte's remainder with n zero bytes after it.
constexpr auto kRemainders = [] {
  std::array<std::array<std::uint32_t, 256>, 8> tables{};
  for (std::uint32_t byte = 0; byte < 256; ++byte) {
    std::uint32_t remainder = byte;
    for (auto& table : tables) {
      for (int bit = 0; bit < 8; ++bit) remainder = remainder >> 1 ^ (remainder & 1) * 0x82F63B78;
      table[byte] = remainder;
    }
  }
  return tables;
}();

}  // namespace

std::uint32_t crc32c(std::string_view bytes, std::uint32_t so_far) {
  std::uint32_t crc = ~so_far;
  for (; bytes.size() >= 8; bytes.remove_prefix(8)) {
    std::uint64_t word = 0;
    std::memcpy(&word, bytes.data(), 8);
    word ^= crc;
    crc = 0;
#pragma GCC unroll 8
    for (int i = 0; i < 8; ++i) crc ^= kRemainders[7 - i][word >> 8 * i & 0xFF];
  }
  for (const unsigned char byte : bytes) crc = crc >> 8 ^ kRemainders[0][(crc ^ byte) & 0xFF];
  return ~crc;
}

}  // namespace foveal
