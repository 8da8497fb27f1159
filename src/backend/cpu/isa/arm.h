#pragma once

#include <arm_neon.h>

#include "backend/cpu/kernels/table.h"

namespace foveal::cpu {
namespace {

struct Neon {
  using Floats = Vector<float, 4>;
  using Ints = Vector<std::int32_t, 4>;
  using Bytes = Vector<std::int8_t, 16>;
  static FOVEAL_INLINE Floats fma(Floats a, Floats b, Floats c) { return vfmaq_f32(c, a, b); }
  static FOVEAL_INLINE Floats max(Floats a, Floats b) { return vmaxq_f32(a, b); }
  static FOVEAL_INLINE Floats min(Floats a, Floats b) { return vminq_f32(a, b); }
  static FOVEAL_INLINE Bytes lookup(Bytes table, Bytes nibbles) {
    return vqtbl1q_s8(table, vreinterpretq_u8_s8(nibbles));
  }
  static FOVEAL_INLINE Ints widen(const std::int16_t* values) { return vmovl_s16(vld1_s16(values)); }
  static FOVEAL_INLINE Ints widen(const std::int8_t* values) {
    return vmovl_s16(vget_low_s16(vmovl_s8(vcreate_s8(load<std::uint32_t>(values)))));
  }
  static FOVEAL_INLINE Floats widen_halves(const std::uint16_t* values) {
    return vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(values)));
  }
};

/// NEON multiplies int16 no faster than float32.
using WidenedDot = FloatDot<Neon, std::int16_t, 5, 4>;

}  // namespace
}  // namespace foveal::cpu
