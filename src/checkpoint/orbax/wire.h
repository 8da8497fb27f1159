#pragma once

#include <span>
#include <vector>

#include "checkpoint/orbax/store.h"

// The encodings that OCDBT and zarr are made of. Everything here throws `Damage`.

namespace foveal::orbax {

/// Takes fields from the front of some bytes.
class Cursor {
 public:
  explicit Cursor(std::string_view bytes) : rest_(bytes) {}

  std::string_view rest() const { return rest_; }
  std::string_view take(std::uint64_t length);
  /// Little-endian.
  std::uint64_t fixed(int length);
  std::uint64_t varint();
  std::vector<std::uint64_t> varints(std::uint64_t count);

 private:
  std::string_view rest_;
};

/// The bytes before the CRC-32C that they end in.
std::string_view without_checksum(std::string_view bytes);

/// Of a size that is not known before.
std::string decompress(std::string_view frame, std::size_t most_bytes);
/// Must fill `out` exactly.
void decompress(std::string_view frame, std::span<std::byte> out);

}  // namespace foveal::orbax
