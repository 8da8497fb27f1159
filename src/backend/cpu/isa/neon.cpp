#include "backend/cpu/isa/arm.h"

namespace foveal::cpu {
namespace {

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

constinit const Kernels kNeonKernels = make_kernels<WidenedDot, ByteDot>();

}  // namespace foveal::cpu
