#pragma once

#include "backend/cpu/kernels/simd.h"

namespace foveal::cpu {
namespace {

/// How many inputs one step of a dot product takes. Weights are interleaved to match: [step][column][depth].
template <class Dot>
constexpr int kDepth = 4 / sizeof(typename Dot::Input);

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
    }
  }

  template <class Body>
  FOVEAL_INLINE void for_each(Body body) {
    FOVEAL_UNROLL
    for (int r = 0; r < Rows; ++r) {
      FOVEAL_UNROLL
      for (int v = 0; v < Vectors; ++v) body(r, v);
    }
  }

  FOVEAL_INLINE Floats floats(int row, int vector) const { return __builtin_convertvector(sums[row][vector], Floats); }

  typename Dot::Sums sums[Rows][Vectors];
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

}  // namespace
}  // namespace foveal::cpu
