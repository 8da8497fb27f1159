#include "checkpoint/orbax/wire.h"

#include <zstd.h>

#include <cstring>

#include "base/crc32c.h"

namespace foveal::orbax {
namespace {

std::size_t checked_zstd(std::size_t result) {
  if (ZSTD_isError(result) != 0) damaged("zstd says: {}", ZSTD_getErrorName(result));
  return result;
}

}  // namespace

std::string_view Cursor::take(std::uint64_t length) {
  if (length > rest_.size()) damaged("a record ends early");
  const std::string_view taken = rest_.substr(0, length);
  rest_.remove_prefix(length);
  return taken;
}

std::uint64_t Cursor::fixed(int length) {
  std::uint64_t value = 0;
  std::memcpy(&value, take(length).data(), length);
  return value;
}

std::uint64_t Cursor::varint() {
  std::uint64_t value = 0;
  for (int shift = 0; shift < 64; shift += 7) {
    const std::uint64_t byte = fixed(1);
    value |= (byte & 0x7F) << shift;
    if (byte < 0x80) return value;
  }
  damaged("a number does not end");
}

std::vector<std::uint64_t> Cursor::varints(std::uint64_t count) {
  if (count > rest_.size()) damaged("a record ends early");
  std::vector<std::uint64_t> values(count);
  for (std::uint64_t& value : values) value = varint();
  return values;
}

std::string_view without_checksum(std::string_view bytes) {
  Cursor cursor(bytes);
  const std::string_view body = cursor.take(bytes.size() - 4);
  if (cursor.fixed(4) != crc32c(body)) damaged("a checksum does not match");
  return body;
}

std::string decompress(std::string_view frame, std::size_t most_bytes) {
  const std::unique_ptr<ZSTD_DStream, std::size_t (*)(ZSTD_DStream*)> stream(ZSTD_createDStream(), ZSTD_freeDStream);
  std::string bytes;
  ZSTD_inBuffer in{frame.data(), frame.size(), 0};
  ZSTD_outBuffer out{};
  do {
    if (out.pos < out.size) damaged("a compressed record ends early");
    if (out.size >= most_bytes) damaged("a record is larger than the limit of {} bytes", most_bytes);
    bytes.resize(2 * bytes.size() + 4096);
    out = {bytes.data(), bytes.size(), out.pos};
  } while (checked_zstd(ZSTD_decompressStream(stream.get(), &out, &in)) != 0);
  bytes.resize(out.pos);
  return bytes;
}

void decompress(std::string_view frame, std::span<std::byte> out) {
  const std::size_t bytes = checked_zstd(ZSTD_decompress(out.data(), out.size(), frame.data(), frame.size()));
  if (bytes != out.size()) damaged("a chunk has {} bytes and not {}", bytes, out.size());
}

}  // namespace foveal::orbax
