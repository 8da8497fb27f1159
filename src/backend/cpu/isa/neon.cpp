#include <arm_neon.h>

#include "backend/cpu/kernels/table.h"

namespace foveal::cpu {
namespace {

struct Neon {
  using Floats = Vector<float, 4>;
  using Ints = Vector<std::int32_t, 4>;
  static FOVEAL_INLINE Floats fma(Floats a, Floats b, Floats c) { return vfmaq_f32(c, a, b); }
  static FOVEAL_INLINE Floats max(Floats a, Floats b) { return vmaxq_f32(a, b); }
  static FOVEAL_INLINE Floats min(Floats a, Floats b) { return vminq_f32(a, b); }
  static FOVEAL_INLINE Ints widen(const std::int16_t* values) { return vmovl_s16(vld1_s16(values)); }
};

struct ByteDot {
  using Isa = Neon;
  using Weight = std::int8_t;
  using Input = std::int8_t;
  using Sums = Isa::Ints;
  static constexpr int kRows = 5;
  static constexpr int kVectors = 4;

  static FOVEAL_INLINE int8x16_t load(const Weight* weights) { return vld1q_s8(weights); }
  static FOVEAL_INLINE int8x16_t spread(const Input* inputs) {
    return vreinterpretq_s8_s32(vdupq_n_s32(cpu::load<std::int32_t>(inputs)));
  }
  static FOVEAL_INLINE Sums add(Sums sums, int8x16_t weights, int8x16_t inputs) {
    return vdotq_s32(sums, weights, inputs);
  }
};

}  // namespace

// NEON multiplies int16 no faster than float32.
constinit const Kernels kNeonKernels = make_kernels<FloatDot<Neon, std::int16_t, 5, 4>, ByteDot>();

}  // namespace foveal::cpu
