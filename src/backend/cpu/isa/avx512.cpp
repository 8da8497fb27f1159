#include <immintrin.h>

#include "backend/cpu/kernels/table.h"

namespace foveal::cpu {
namespace {

struct Avx512 {
  using Floats = Vector<float, 16>;
  using Ints = Vector<std::int32_t, 16>;
  static FOVEAL_INLINE Floats fma(Floats a, Floats b, Floats c) { return _mm512_fmadd_ps(a, b, c); }
  // GCC 12 finds an uninitialised value inside the unmasked forms (GCC bug 105593).
  static FOVEAL_INLINE Floats max(Floats a, Floats b) { return _mm512_maskz_max_ps(0xFFFF, a, b); }
  static FOVEAL_INLINE Floats min(Floats a, Floats b) { return _mm512_maskz_min_ps(0xFFFF, a, b); }
};

template <class StoredWeight, class StoredInput>
struct VnniDot {
  using Isa = Avx512;
  using Weight = StoredWeight;
  using Input = StoredInput;
  using Sums = Isa::Ints;
  static constexpr int kRows = 6;
  static constexpr int kVectors = 4;

  static FOVEAL_INLINE Sums load(const Weight* weights) { return cpu::load<Sums>(weights); }
  static FOVEAL_INLINE Sums spread(const Input* inputs) { return splat<Sums>(cpu::load<std::int32_t>(inputs)); }

  // With the intrinsics, GCC copies every accumulator at every step.
  static FOVEAL_INLINE Sums add(Sums sums, Sums weights, Sums inputs) {
    if constexpr (sizeof(Weight) == 1) {
      asm("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(weights), "v"(inputs));
    } else {
      asm("vpdpwssd %2, %1, %0" : "+v"(sums) : "v"(weights), "v"(inputs));
    }
    return sums;
  }
};

}  // namespace

constinit const Kernels kAvx512Kernels =
    make_kernels<VnniDot<std::int16_t, std::int16_t>, VnniDot<std::uint8_t, std::int8_t>>();

}  // namespace foveal::cpu
