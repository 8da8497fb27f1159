#include "backend/cpu/isa/arm.h"

namespace foveal::cpu {
namespace {

template <class Operand, class SumVector>
struct MatrixDot {
  using Isa = Neon;
  using Weight = Operand;
  using Input = Operand;
  using Sums = SumVector;
  static constexpr bool kPairsRows = true;
  static constexpr int kRows = 6;
  static constexpr int kVectors = 4;

  static FOVEAL_INLINE int8x16_t load(const Weight* weights) { return cpu::load<int8x16_t>(weights); }
  static FOVEAL_INLINE int8x16_t spread(const Input* upper, const Input* lower) {
    return vcombine_s8(cpu::load<int8x8_t>(upper), cpu::load<int8x8_t>(lower));
  }
};

struct ByteDot : MatrixDot<std::int8_t, Neon::Ints> {
  static FOVEAL_INLINE Sums add(Sums sums, int8x16_t weights, int8x16_t inputs) {
    return vmmlaq_s32(sums, inputs, weights);
  }
};

struct BFloatDot : MatrixDot<BFloat16, Neon::Floats> {
  static FOVEAL_INLINE Sums add(Sums sums, int8x16_t weights, int8x16_t inputs) {
    return vbfmmlaq_f32(sums, vreinterpretq_bf16_s8(inputs), vreinterpretq_bf16_s8(weights));
  }
};

}  // namespace

constinit const Kernels kI8mmKernels = make_kernels<WidenedDot, ByteDot, ByteDot, BFloatDot>();

}  // namespace foveal::cpu
