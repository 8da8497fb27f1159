#include "checkpoint/gguf/tensor_types.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

namespace foveal::gguf {
namespace {

using Byte = std::uint8_t;

float half_at(const Byte* bytes) { return from_float16(bytes[0] | bytes[1] << 8); }

/// ggml packs fields of `Bits` bits in runs of `Run` bytes. The lowest fields of a run come first, and then the next
/// higher ones. This adds `Count` of them to the codes, shifted up by `Shift`. The lowest bits must be added first.
template <int Count, int Bits, int Run, int Shift = 0>
void spread(const Byte* __restrict packed, Byte* __restrict codes) {
  for (int run = 0; run < Count * Bits / 8 / Run; ++run, packed += Run) {
#pragma GCC unroll 8
    for (int field = 0; field < 8 / Bits; ++field, codes += Run) {
      for (int i = 0; i < Run; ++i) {
        const auto bits = static_cast<Byte>((packed[i] >> (field * Bits) & ((1 << Bits) - 1)) << Shift);
        codes[i] = Shift == 0 ? bits : codes[i] | bits;
      }
    }
  }
}

/// The fifth bits of 32 codes lie in order.
void add_fifth_bits(const Byte* packed, Byte* codes) {
  static constexpr auto kBits = [] {
    std::array<std::array<Byte, 8>, 256> table{};
    for (int byte = 0; byte < 256; ++byte) {
      for (int bit = 0; bit < 8; ++bit) table[byte][bit] = (byte >> bit & 1) << 4;
    }
    return table;
  }();
  const std::array eights = {kBits[packed[0]], kBits[packed[1]], kBits[packed[2]], kBits[packed[3]]};
  for (int i = 0; i < 32; ++i) codes[i] |= eights[i / 8][i % 8];
}

/// Q4_0, Q4_1, Q5_0, Q5_1 and IQ4_NL: a step, any minimum, any fifth bits, and the low four bits.
template <int Bits, bool HasMinimum>
void unpack_of_32(const Byte* block, int index, GroupedRow& out) {
  Byte* codes = out.codes.data() + index * std::ptrdiff_t{32};
  out.steps[index] = half_at(block);
  if (HasMinimum) out.minimums[index] = half_at(block + 2);
  const Byte* rest = block + (HasMinimum ? 4 : 2);
  spread<32, 4, 16>(rest + (Bits == 5 ? 4 : 0), codes);
  if (Bits == 5) add_fifth_bits(rest, codes);
}

void unpack_q8_0(const Byte* __restrict block, int index, GroupedRow& out) {
  out.steps[index] = half_at(block);
  Byte* __restrict codes = out.codes.data() + index * std::ptrdiff_t{32};
  for (int i = 0; i < 32; ++i) codes[i] = block[2 + i] ^ 0x80U;
}

/// A super-block's place in a row.
struct SuperBlock {
  SuperBlock(GroupedRow& row, std::ptrdiff_t index, int groups)
      : codes(&row.codes[index * kSuperBlock]),
        step(row.steps[index]),
        minimum(row.minimums[index]),
        step_multiples(&row.step_multiples[index * groups]),
        minimum_multiples(&row.minimum_multiples[index * groups]) {}

  void set_multiples(int group, int of_step, int of_minimum = 0) const {
    step_multiples[group] = static_cast<std::int8_t>(of_step);
    minimum_multiples[group] = static_cast<std::int8_t>(of_minimum);
  }

  Byte* codes;
  float& step;
  float& minimum;  ///< ggml stores what is subtracted.
  std::int8_t* step_multiples;
  std::int8_t* minimum_multiples;
};

void unpack_q2_k(const Byte* block, int index, GroupedRow& row) {
  const SuperBlock out(row, index, 16);
  for (int group = 0; group < 16; ++group) out.set_multiples(group, block[group] & 15, block[group] >> 4);
  spread<256, 2, 32>(block + 16, out.codes);
  out.step = half_at(block + 80);
  out.minimum = -half_at(block + 82);
}

void unpack_q3_k(const Byte* block, int index, GroupedRow& row) {
  const SuperBlock out(row, index, 16);
  spread<256, 2, 32>(block + 32, out.codes);
  spread<256, 1, 32, 2>(block, out.codes);
  Byte multiples[16];
  spread<16, 4, 8>(block + 96, multiples);
  spread<16, 2, 4, 4>(block + 104, multiples);
  for (int group = 0; group < 16; ++group) out.set_multiples(group, multiples[group] - 32);
  out.step = half_at(block + 108);
}

template <int Bits>
void unpack_q4_or_q5_k(const Byte* block, int index, GroupedRow& row) {
  const SuperBlock out(row, index, 8);
  out.step = half_at(block);
  out.minimum = -half_at(block + 2);
  // Multiples have six bits. The last four groups keep their top two in the spare bits of the first four.
  for (int group = 0; group < 4; ++group) {
    const int of_step = block[4 + group];
    const int of_minimum = block[8 + group];
    const int low_bits = block[12 + group];
    out.set_multiples(group, of_step & 63, of_minimum & 63);
    out.set_multiples(4 + group, (low_bits & 15) | of_step >> 6 << 4, low_bits >> 4 | of_minimum >> 6 << 4);
  }
  spread<256, 4, 32>(block + (Bits == 5 ? 48 : 16), out.codes);
  if (Bits == 5) spread<256, 1, 32, 4>(block + 16, out.codes);
}

void unpack_q6_k(const Byte* block, int index, GroupedRow& row) {
  const SuperBlock out(row, index, 16);
  spread<256, 4, 64>(block, out.codes);
  spread<256, 2, 32, 4>(block + 128, out.codes);
  for (int group = 0; group < 16; ++group) out.set_multiples(group, block[192 + group]);
  out.step = half_at(block + 208);
}

void unpack_iq4_xs(const Byte* block, int index, GroupedRow& row) {
  const SuperBlock out(row, index, 8);
  out.step = half_at(block);
  Byte multiples[8];
  spread<8, 4, 1>(block + 4, multiples);
  spread<8, 2, 1, 4>(block + 2, multiples);
  for (int group = 0; group < 8; ++group) out.set_multiples(group, multiples[group] - 32);
  spread<256, 4, 16>(block + 8, out.codes);
}

enum class Levels { kCentred, kFromMinimum, kNonLinear };

template <int Weights, int Bytes, void (*UnpackBlock)(const Byte*, int, GroupedRow&)>
constexpr TensorType quantized(std::uint32_t number, std::string_view name, int bits, int group, Levels levels) {
  const GroupFormat format{.bits = bits,
                           .group = group,
                           .steps = Weights == kSuperBlock ? GroupFormat::Steps::kTwoLevel : GroupFormat::Steps::kHalf,
                           .has_offsets = levels == Levels::kFromMinimum,
                           .zero = levels == Levels::kFromMinimum ? 0 : 1 << (bits - 1),
                           .is_non_linear = levels == Levels::kNonLinear};
  const auto unpack = [](const Byte* blocks, int count, GroupedRow& out) {
    for (int index = 0; index < count; ++index, blocks += Bytes) UnpackBlock(blocks, index, out);
  };
  return {number, name, Weights, Bytes, DType::kFloat32, format, unpack};
}

constexpr TensorType kTypes[] = {
    {0, "F32", 1, 4, DType::kFloat32},
    {1, "F16", 1, 2, DType::kFloat16},
    {30, "BF16", 1, 2, DType::kBFloat16},
    quantized<32, 18, unpack_of_32<4, false>>(2, "Q4_0", 4, 32, Levels::kCentred),
    quantized<32, 20, unpack_of_32<4, true>>(3, "Q4_1", 4, 32, Levels::kFromMinimum),
    quantized<32, 22, unpack_of_32<5, false>>(6, "Q5_0", 5, 32, Levels::kCentred),
    quantized<32, 24, unpack_of_32<5, true>>(7, "Q5_1", 5, 32, Levels::kFromMinimum),
    quantized<32, 34, unpack_q8_0>(8, "Q8_0", 8, 32, Levels::kCentred),
    quantized<256, 84, unpack_q2_k>(10, "Q2_K", 2, 16, Levels::kFromMinimum),
    quantized<256, 110, unpack_q3_k>(11, "Q3_K", 3, 16, Levels::kCentred),
    quantized<256, 144, unpack_q4_or_q5_k<4>>(12, "Q4_K", 4, 32, Levels::kFromMinimum),
    quantized<256, 176, unpack_q4_or_q5_k<5>>(13, "Q5_K", 5, 32, Levels::kFromMinimum),
    quantized<256, 210, unpack_q6_k>(14, "Q6_K", 6, 16, Levels::kCentred),
    quantized<32, 18, unpack_of_32<4, false>>(20, "IQ4_NL", 4, 32, Levels::kNonLinear),
    quantized<256, 136, unpack_iq4_xs>(23, "IQ4_XS", 4, 32, Levels::kNonLinear),
};

}  // namespace

const TensorType* find_type(std::uint32_t number) {
  const auto* found = std::ranges::find(kTypes, number, &TensorType::number);
  return found == std::end(kTypes) ? nullptr : found;
}

std::string name_of_lacking_type(std::uint32_t number) {
  static const std::map<std::uint32_t, const char*> names = {
      {9, "Q8_1"},   {15, "Q8_K"},  {16, "IQ2_XXS"},  {17, "IQ2_XS"},   {18, "IQ3_XXS"},  {19, "IQ1_S"},
      {21, "IQ3_S"}, {22, "IQ2_S"}, {24, "I8"},       {25, "I16"},      {26, "I32"},      {27, "I64"},
      {28, "F64"},   {29, "IQ1_M"}, {31, "Q4_0_4_4"}, {32, "Q4_0_4_8"}, {33, "Q4_0_8_8"}, {34, "TQ1_0"},
      {35, "TQ2_0"}, {39, "MXFP4"}, {40, "NVFP4"},    {41, "Q1_0"},     {42, "Q2_0"}};
  return names.contains(number) ? names.at(number) : fmt::format("type number {}", number);
}

std::string_view name_of_file_type(int number) {
  static const std::map<int, std::string_view> names = {
      {0, "F32"},     {1, "F16"},     {2, "Q4_0"},    {3, "Q4_1"},    {7, "Q8_0"},    {8, "Q5_0"},    {9, "Q5_1"},
      {10, "Q2_K"},   {11, "Q3_K_S"}, {12, "Q3_K_M"}, {13, "Q3_K_L"}, {14, "Q4_K_S"}, {15, "Q4_K_M"}, {16, "Q5_K_S"},
      {17, "Q5_K_M"}, {18, "Q6_K"},   {21, "Q2_K_S"}, {25, "IQ4_NL"}, {30, "IQ4_XS"}, {32, "BF16"}};
  return names.contains(number) ? names.at(number) : "";
}

}  // namespace foveal::gguf
