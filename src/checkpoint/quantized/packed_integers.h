#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include "checkpoint/checkpoint.h"

namespace foveal::quantized {

/// How a matrix of small integers, with a row for each output, lies in a tensor of 32-bit words or of bytes.
struct Packing {
  enum class Word {
    kColumns,          ///< Holds neighbours in a row, from its lowest bits up.
    kRows,             ///< Holds neighbours in a column, likewise.
    kInterleavedRows,  ///< Holds the even ones of those, and then the odd ones.
    kSignedByte,       ///< Is one integer, less the middle of its range.
  };

  int bits = 0;
  Word word = Word::kColumns;
  bool is_transposed = false;
  /// GPTQModel subtracts 1 from all of a word's zero points at once, so a zero point of 0 borrows from its neighbour.
  /// Only adding to the whole word undoes that.
  std::uint32_t added_to_word = 0;

  int per_word() const { return word == Word::kSignedByte ? 1 : 32 / bits; }
  bool packs_rows() const { return word == Word::kRows || word == Word::kInterleavedRows; }
  const char* type() const { return word == Word::kSignedByte ? "I8" : "I32"; }
  Shape shape(std::int64_t rows, std::int64_t columns) const;
};

/// A word all of whose fields hold `value`.
constexpr std::uint32_t word_of(std::uint32_t value, int bits) { return value * (0xFFFFFFFFU / ((1U << bits) - 1)); }

/// Gives the rows of such a matrix, to several threads at once.
class PackedIntegers {
 public:
  /// `bytes` is the whole tensor of a matrix of this size.
  PackedIntegers(const Packing& packing, std::shared_ptr<const std::byte> bytes, int rows, int columns);

  void read_row(int row, std::uint8_t* out) const;

 private:
  /// The words that hold a row, side by side.
  const std::byte* line(int index) const;

  Packing packing_;
  std::shared_ptr<const std::byte> bytes_;
  int columns_;
  std::int64_t lines_;
  std::int64_t line_words_;
  /// A row of a transposed tensor would touch a cache line for each word. So the first reader of a block of rows turns
  /// the whole block round, which also shares that work among the threads.
  mutable std::vector<std::unique_ptr<std::byte[]>> blocks_;
  mutable std::vector<std::once_flag> is_turned_;
};

}  // namespace foveal::quantized
