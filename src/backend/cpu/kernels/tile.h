#pragma once

#include "backend/cpu/kernels/simd.h"

// A `Dot` is an instruction set's product of one kind of weight and input. It has:
//   Isa, Weight, Input, Sums     a lane of Sums takes four bytes of Input, and as many Weights, at each step
//   kRows, kVectors              the tile that fills the registers
//   load(weights), spread(inputs), add(sums, loaded weights, spread inputs)
//   start(offset)                if its weights are unsigned: sums that start there
//   keep(operand)                optional: called after an operand's last use

namespace foveal::cpu {
namespace {

/// Arm's matrix instructions multiply two rows by two columns, over eight bytes of each.
template <class Dot>
concept PairsRows = Dot::kPairsRows;

/// How many inputs one step of a dot product takes. Weights are interleaved to match: [step][column][depth].
template <class Dot>
constexpr int kDepth = (PairsRows<Dot> ? 8 : 4) / sizeof(typename Dot::Input);

/// Without VNNI, x86 adds byte products in the two 16-bit halves of a lane. runs.h keeps them from overflowing.
/// Such a `Dot` also has `widen(sums, multipliers)`, which multiplies the halves and adds them in 32 bits, and
/// `clear(total)` and `add_to(total, sums)` for totals in memory.
template <class Dot>
concept AddsInInt16 = Dot::kAddsInInt16;

/// Without VNNI, the sum of two neighbouring byte products saturates at 16 bits, unless the signed bytes leave it room.
template <class Dot>
concept SaturatesPairs = Dot::kSaturatesPairs;

template <int Rows, int Vectors, class Body>
FOVEAL_INLINE void for_each_cell(Body body) {
  FOVEAL_UNROLL
  for (int r = 0; r < Rows; ++r) {
    FOVEAL_UNROLL
    for (int v = 0; v < Vectors; ++v) body(r, v);
  }
}

template <int Panels, int Rows, int Vectors, class Body>
FOVEAL_INLINE void for_each_cell(Body body) {
  for_each_cell<Panels * Rows, Vectors>([&](int row, int v) { body(row / Rows, row % Rows, v); });
}

/// Five vectors go as three and two: a tile of one would wait on its loads.
constexpr int vectors_in_next_tile(int left, int most) {
  return left == most + 1 ? (most + 2) / 2 : smaller(left, most);
}

/// Dot products in registers: `Rows` rows of inputs by `Vectors` vectors of columns. Matmuls and both of
/// attention's products are made of these.
template <class Dot, int Rows, int Vectors>
struct Tile {
  using Floats = typename Dot::Isa::Floats;

  /// `weights(vector)` and `inputs(row)` say where this step's operands are.
  template <class Weights, class Inputs>
  FOVEAL_INLINE void step(Weights weights, Inputs inputs) {
    decltype(Dot::load(nullptr)) loaded[Vectors];
    FOVEAL_UNROLL
    for (int v = 0; v < Vectors; ++v) loaded[v] = Dot::load(weights(v));
    FOVEAL_UNROLL
    for (int r = 0; r < Rows; ++r) {
      const auto input = Dot::spread(inputs(r));
      FOVEAL_UNROLL
      for (int v = 0; v < Vectors; ++v) sums[r][v] = Dot::add(sums[r][v], loaded[v], input);
      if constexpr (requires { Dot::keep(input); }) Dot::keep(input);
    }
    if constexpr (requires { Dot::keep(loaded[0]); })
      for_each_cell<1, Vectors>([&](int, int v) { Dot::keep(loaded[v]); });
  }

  FOVEAL_INLINE Floats floats(int row, int vector) const { return __builtin_convertvector(sums[row][vector], Floats); }

  typename Dot::Sums sums[Rows][Vectors];
};

/// Each register holds two columns of one row, then the same two of the next. An odd row pairs with itself.
template <PairsRows Dot, int Rows, int Vectors>
struct Tile<Dot, Rows, Vectors> {
  using Floats = typename Dot::Isa::Floats;
  static constexpr int kPairs = (Rows + 1) / 2;

  template <class Weights, class Inputs>
  FOVEAL_INLINE void step(Weights weights, Inputs inputs) {
    decltype(Dot::spread(nullptr, nullptr)) pairs[kPairs];
    FOVEAL_UNROLL
    for (int p = 0; p < kPairs; ++p) pairs[p] = Dot::spread(inputs(2 * p), inputs(smaller(2 * p + 1, Rows - 1)));
    FOVEAL_UNROLL
    for (int half = 0; half < 2 * Vectors; ++half) {
      const auto loaded = Dot::load(weights(half / 2) + half % 2 * 2 * kDepth<Dot>);
      FOVEAL_UNROLL
      for (int p = 0; p < kPairs; ++p) sums[p][half] = Dot::add(sums[p][half], loaded, pairs[p]);
    }
  }

  FOVEAL_INLINE Floats floats(int row, int vector) const {
    const auto left = sums[row / 2][2 * vector];
    const auto right = sums[row / 2][2 * vector + 1];
    return __builtin_convertvector(row % 2 == 0 ? __builtin_shufflevector(left, right, 0, 1, 4, 5)
                                                : __builtin_shufflevector(left, right, 2, 3, 6, 7),
                                   Floats);
  }

  typename Dot::Sums sums[kPairs][2 * Vectors];
};

/// For instruction sets without a faster integer product: the weights are widened, and the inputs stay float32.
template <class InstructionSet, class Stored, int Rows, int Vectors>
struct FloatDot {
  using Isa = InstructionSet;
  using Weight = Stored;
  using Input = float;
  using Sums = typename Isa::Floats;
  static constexpr int kRows = Rows;
  static constexpr int kVectors = Vectors;

  static FOVEAL_INLINE Sums load(const Weight* weights) { return __builtin_convertvector(Isa::widen(weights), Sums); }
  static FOVEAL_INLINE Sums spread(const Input* input) { return splat<Sums>(*input); }
  static FOVEAL_INLINE Sums add(Sums sums, Sums weights, Sums input) { return Isa::fma(weights, input, sums); }
};

/// What the x86 integer products share. Their tile fills 16 registers of 8 lanes, or 32 of 16.
template <class InstructionSet, class StoredWeight, class StoredInput>
struct IntegerDot {
  using Isa = InstructionSet;
  using Weight = StoredWeight;
  using Input = StoredInput;
  using Sums = typename Isa::Ints;
  static constexpr int kRows = 6;
  static constexpr int kVectors = kLanes<Sums> / 4;

  static FOVEAL_INLINE Sums load(const Weight* weights) { return cpu::load<Sums>(weights); }
  static FOVEAL_INLINE Sums spread(const Input* inputs) { return splat<Sums>(cpu::load<std::int32_t>(inputs)); }
  static FOVEAL_INLINE Sums start(const std::int32_t& offset) { return splat<Sums>(offset); }
};

}  // namespace
}  // namespace foveal::cpu
