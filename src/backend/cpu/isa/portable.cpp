#include "backend/cpu/kernels/table.h"

namespace foveal::cpu {
namespace {

/// Whatever the compiler makes of four lanes, for CPUs without AVX2 or NEON's dot products.
struct Portable {
  using Floats = Vector<float, 4>;
  using Ints = Vector<std::int32_t, 4>;
  static FOVEAL_INLINE Floats fma(Floats a, Floats b, Floats c) { return a * b + c; }
  static FOVEAL_INLINE Floats max(Floats a, Floats b) { return a > b ? a : b; }
  static FOVEAL_INLINE Floats min(Floats a, Floats b) { return a < b ? a : b; }

  template <class T>
  static FOVEAL_INLINE Ints widen(const T* values) {
    return __builtin_convertvector(load<Vector<T, 4>>(values), Ints);
  }
};

}  // namespace

constinit const Kernels kPortableKernels =
    make_kernels<FloatDot<Portable, std::int16_t, 4, 2>, FloatDot<Portable, std::int8_t, 4, 2>>();

}  // namespace foveal::cpu
