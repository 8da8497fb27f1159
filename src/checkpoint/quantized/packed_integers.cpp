#include "checkpoint/quantized/packed_integers.h"

#include <algorithm>
#include <cstring>

#include "base/strided_copy.h"
#include "base/units.h"

namespace foveal::quantized {
namespace {

constexpr std::int64_t kWordBytes = 4;
constexpr std::int64_t kBlockLines = 16;

void split_nibbles(const std::uint8_t* __restrict bytes, int count, std::uint8_t* __restrict out) {
  for (std::int64_t i = 0; i < count / 2; ++i) {
    out[2 * i] = bytes[i] & 0xFU;
    out[2 * i + 1] = bytes[i] >> 4;
  }
  if (count % 2 != 0) out[count - 1] = bytes[count / 2] & 0xFU;
}

void pick_fields(const std::uint8_t* __restrict words, int count, Packing packing, int field,
                 std::uint8_t* __restrict out) {
  for (std::int64_t i = 0; i < count; ++i) {
    std::uint32_t word = 0;
    std::memcpy(&word, words + i * kWordBytes, kWordBytes);
    out[i] = ((word + packing.added_to_word) >> (field * packing.bits)) & ((1U << packing.bits) - 1);
  }
}

}  // namespace

Shape Packing::shape(std::int64_t rows, std::int64_t columns) const {
  std::int64_t& packed = packs_rows() ? rows : columns;
  packed = ceil_div<std::int64_t>(packed, per_word());
  return is_transposed ? Shape{columns, rows} : Shape{rows, columns};
}

PackedIntegers::PackedIntegers(const Packing& packing, std::shared_ptr<const std::byte> bytes, int rows, int columns)
    : packing_(packing),
      bytes_(std::move(bytes)),
      columns_(columns),
      lines_(packing.shape(rows, columns)[packing.is_transposed ? 1 : 0]),
      line_words_(packing.shape(rows, columns)[packing.is_transposed ? 0 : 1]),
      blocks_(packing.is_transposed ? ceil_div(lines_, kBlockLines) : 0),
      is_turned_(blocks_.size()) {}

const std::byte* PackedIntegers::line(int index) const {
  const std::int64_t line_bytes = line_words_ * (packing_.word == Packing::Word::kSignedByte ? 1 : kWordBytes);
  if (!packing_.is_transposed) return bytes_.get() + index * line_bytes;
  const std::int64_t block = index / kBlockLines;
  std::call_once(is_turned_[block], [&] {
    const std::int64_t first = block * kBlockLines;
    const std::int64_t count = std::min(kBlockLines, lines_ - first);
    blocks_[block] = std::make_unique_for_overwrite<std::byte[]>(count * line_bytes);
    copy_strided(bytes_.get() + first * kWordBytes, blocks_[block].get(),
                 {{count, kWordBytes, line_bytes}, {line_words_, lines_ * kWordBytes, kWordBytes}}, kWordBytes);
  });
  return blocks_[block].get() + index % kBlockLines * line_bytes;
}

void PackedIntegers::read_row(int row, std::uint8_t* out) const {
  const int per_word = packing_.per_word();
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(line(packing_.packs_rows() ? row / per_word : row));
  const int place = row % per_word;
  switch (packing_.word) {
    case Packing::Word::kColumns:
      if (packing_.bits == 4) return split_nibbles(bytes, columns_, out);
      std::copy_n(bytes, columns_, out);
      return;
    case Packing::Word::kRows:
      return pick_fields(bytes, columns_, packing_, place, out);
    case Packing::Word::kInterleavedRows:
      return pick_fields(bytes, columns_, packing_, place % 2 * per_word / 2 + place / 2, out);
    case Packing::Word::kSignedByte:
      std::transform(bytes, bytes + columns_, out,
                     [middle = 1U << (packing_.bits - 1)](std::uint8_t byte) { return byte + middle; });
  }
}

}  // namespace foveal::quantized
