#include <immintrin.h>

#include "backend/cpu/kernels/table.h"

namespace foveal::cpu {
namespace {

struct Avx2 {
  using Floats = Vector<float, 8>;
  using Ints = Vector<std::int32_t, 8>;
  static FOVEAL_INLINE Floats fma(Floats a, Floats b, Floats c) { return _mm256_fmadd_ps(a, b, c); }
  static FOVEAL_INLINE Floats max(Floats a, Floats b) { return _mm256_max_ps(a, b); }
  static FOVEAL_INLINE Floats min(Floats a, Floats b) { return _mm256_min_ps(a, b); }
};

/// 8-bit weights are widened as they load. AVX2's byte product saturates, and avoiding that costs as much.
template <class StoredWeight>
struct PairDot {
  using Isa = Avx2;
  using Weight = StoredWeight;
  using Input = std::int16_t;
  using Sums = Isa::Ints;
  static constexpr int kRows = 6;
  static constexpr int kVectors = 2;

  static FOVEAL_INLINE Sums load(const Weight* weights) {
    if constexpr (sizeof(Weight) == 1) return bits_as<Sums>(_mm256_cvtepi8_epi16(cpu::load<__m128i>(weights)));
    return cpu::load<Sums>(weights);
  }
  static FOVEAL_INLINE Sums spread(const Input* inputs) { return splat<Sums>(cpu::load<std::int32_t>(inputs)); }

  // The tile leaves one register for products. Kept apart, the compiler forms several at once and spills.
  static FOVEAL_INLINE Sums add(Sums sums, Sums weights, Sums inputs) {
    Sums products;
    asm("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0" : "+x"(sums), "=&x"(products) : "x"(weights), "x"(inputs));
    return sums;
  }
};

}  // namespace

constinit const Kernels kAvx2Kernels = make_kernels<PairDot<std::int16_t>, PairDot<std::int8_t>>();

}  // namespace foveal::cpu
