#pragma once

#include "backend/cpu/kernels/table.h"
#include "base/host_tensor.h"

namespace foveal::cpu {
namespace {

/// Whatever the compiler makes of this many lanes.
template <int Lanes>
struct Portable {
  using Floats = Vector<float, Lanes>;
  using Ints = Vector<std::int32_t, Lanes>;
  using Bytes = Vector<std::int8_t, 4 * Lanes>;
  static FOVEAL_INLINE Floats fma(Floats a, Floats b, Floats c) { return a * b + c; }
  static FOVEAL_INLINE Floats max(Floats a, Floats b) { return a > b ? a : b; }
  static FOVEAL_INLINE Floats min(Floats a, Floats b) { return a < b ? a : b; }

  static __attribute__((noinline)) Bytes lookup(Bytes table, Bytes nibbles) {
    Bytes found{};
    for (int lane = 0; lane < 4 * Lanes; ++lane) found[lane] = table[nibbles[lane]];
    return found;
  }

  template <class T>
  static FOVEAL_INLINE Ints widen(const T* values) {
    return __builtin_convertvector(load<Vector<T, Lanes>>(values), Ints);
  }

  static FOVEAL_INLINE Floats widen_halves(const std::uint16_t* values) {
    Floats floats{};
    for (int lane = 0; lane < Lanes; ++lane) floats[lane] = from_float16(values[lane]);
    return floats;
  }
};

}  // namespace
}  // namespace foveal::cpu
