#pragma once

#include <immintrin.h>

#include "backend/cpu/kernels/table.h"

// The vectors of the x86 files, as wide as each one's target flags allow, and their products.
// The products are assembly since, given the intrinsics, GCC copies or spills accumulators at every step.

namespace foveal::cpu {
namespace {

#ifdef __AVX512F__
struct X86 {
  using Floats = Vector<float, 16>;
  using Ints = Vector<std::int32_t, 16>;
  using Bytes = Vector<std::int8_t, 64>;
  static FOVEAL_INLINE Floats fma(Floats a, Floats b, Floats c) { return _mm512_fmadd_ps(a, b, c); }
  // GCC 12 finds an uninitialised value inside the unmasked forms (GCC bug 105593).
  static FOVEAL_INLINE Floats max(Floats a, Floats b) { return _mm512_maskz_max_ps(0xFFFF, a, b); }
  static FOVEAL_INLINE Floats min(Floats a, Floats b) { return _mm512_maskz_min_ps(0xFFFF, a, b); }
  static FOVEAL_INLINE Floats sqrt(Floats x) { return _mm512_maskz_sqrt_ps(0xFFFF, x); }
  static FOVEAL_INLINE Floats fraction(Floats x) {
    return _mm512_maskz_reduce_ps(0xFFFF, x, _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC);
  }
  static FOVEAL_INLINE Floats scale(Floats y, Floats x) { return _mm512_maskz_scalef_ps(0xFFFF, y, x); }
  static FOVEAL_INLINE Ints to_bytes(const Floats (&x)[4]) {
    const auto rounded = [&](int v) { return _mm512_maskz_cvtps_epi32(0xFFFF, x[v]); };
    return bits_as<Ints>(
        _mm512_packus_epi16(_mm512_packs_epi32(rounded(0), rounded(1)), _mm512_packs_epi32(rounded(2), rounded(3))));
  }
  static FOVEAL_INLINE Bytes lookup(Bytes table, Bytes nibbles) {
    return bits_as<Bytes>(_mm512_shuffle_epi8(bits_as<__m512i>(table), bits_as<__m512i>(nibbles)));
  }
  static FOVEAL_INLINE Ints widen(const std::int8_t* values) {
    return bits_as<Ints>(_mm512_maskz_cvtepi8_epi32(0xFFFF, load<__m128i>(values)));
  }
  static FOVEAL_INLINE Floats widen_halves(const std::uint16_t* values) {
    return _mm512_maskz_cvtph_ps(0xFFFF, load<__m256i>(values));
  }
};
#else
struct X86 {
  using Floats = Vector<float, 8>;
  using Ints = Vector<std::int32_t, 8>;
  using Bytes = Vector<std::int8_t, 32>;
  static FOVEAL_INLINE Floats fma(Floats a, Floats b, Floats c) { return _mm256_fmadd_ps(a, b, c); }
  static FOVEAL_INLINE Floats max(Floats a, Floats b) { return _mm256_max_ps(a, b); }
  static FOVEAL_INLINE Floats min(Floats a, Floats b) { return _mm256_min_ps(a, b); }
  static FOVEAL_INLINE Floats sqrt(Floats x) { return _mm256_sqrt_ps(x); }
  static FOVEAL_INLINE Ints to_bytes(const Floats (&x)[4]) {
    const auto rounded = [&](int v) { return _mm256_cvtps_epi32(x[v]); };
    return bits_as<Ints>(
        _mm256_packus_epi16(_mm256_packs_epi32(rounded(0), rounded(1)), _mm256_packs_epi32(rounded(2), rounded(3))));
  }
  static FOVEAL_INLINE Bytes lookup(Bytes table, Bytes nibbles) {
    return bits_as<Bytes>(_mm256_shuffle_epi8(bits_as<__m256i>(table), bits_as<__m256i>(nibbles)));
  }
  static FOVEAL_INLINE Ints widen(const std::int8_t* values) {
    return bits_as<Ints>(_mm256_cvtepi8_epi32(_mm_loadu_si64(values)));
  }
  static FOVEAL_INLINE Floats widen_halves(const std::uint16_t* values) {
    return _mm256_cvtph_ps(load<__m128i>(values));
  }
  static FOVEAL_INLINE Bytes with_signs(Bytes values, Bytes signs) {
    return bits_as<Bytes>(_mm256_sign_epi8(bits_as<__m256i>(values), bits_as<__m256i>(signs)));
  }
};
#endif

struct PairDot : IntegerDot<X86, std::int16_t, std::int16_t> {
  static FOVEAL_INLINE Sums add(Sums sums, Sums weights, Sums inputs) {
    Sums products;
    asm("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0" : "+v"(sums), "=&v"(products) : "v"(weights), "v"(inputs));
    return sums;
  }
};

struct ByteDot : IntegerDot<X86, std::uint8_t, std::int8_t> {
  static constexpr bool kAddsInInt16 = true;

  static FOVEAL_INLINE Sums add(Sums sums, Sums weights, Sums inputs) {
    Sums products;
    asm("vpmaddubsw %3, %2, %1\n\tvpaddw %1, %0, %0" : "+v"(sums), "=&v"(products) : "v"(weights), "v"(inputs));
    return sums;
  }
  static FOVEAL_INLINE Sums widen(Sums sums, Sums multipliers) {
    asm("vpmaddwd %1, %0, %0" : "+v"(sums) : "v"(multipliers));
    return sums;
  }
  // A tile leaves its totals no registers, and GCC would choose badly what to spill.
  static FOVEAL_INLINE void clear(Sums& total) { asm("vmovups %1, %0" : "=m"(total) : "v"(Sums{})); }
  static FOVEAL_INLINE void add_to(Sums& total, Sums sums) {
    asm("vpaddd %0, %1, %1\n\tvmovups %1, %0" : "+m"(total), "+v"(sums));
  }
};

// With 16 registers a tile leaves none for a constant, and GCC would spill sums to make room.
#ifdef __AVX512F__
#define FOVEAL_SPARE "v"
#else
#define FOVEAL_SPARE "m"
#endif

/// Attention's weights are never negative, so there the inputs are the unsigned operand.
struct ValueDot : IntegerDot<X86, std::int8_t, std::uint8_t> {
  static constexpr bool kSaturatesPairs = true;
  static constexpr Sums kOnes = 0x10001 - Sums{};

  static FOVEAL_INLINE Sums add(Sums sums, Sums weights, Sums inputs) {
    Sums products;
    asm("vpmaddubsw %3, %2, %1\n\tvpmaddwd %4, %1, %1\n\tvpaddd %1, %0, %0"
        : "+v"(sums), "=&v"(products)
        : "v"(inputs), "v"(weights), FOVEAL_SPARE(kOnes));
    return sums;
  }
};

// Without this prefix the assembler picks AVX-512's encoding, which CPUs with only AVX-VNNI lack.
#ifdef __AVX512F__
#define FOVEAL_VNNI(instruction) instruction " %2, %1, %0"
#else
#define FOVEAL_VNNI(instruction) "%{vex%} " instruction " %2, %1, %0"
#endif

#if defined(__AVX512VNNI__) || defined(__AVXVNNI__)
/// On some CPUs, a copy between registers costs as much as a product. These two keep GCC from making any.
template <class Weight, class Input>
struct VnniDot : IntegerDot<X86, Weight, Input> {
  static FOVEAL_INLINE X86::Ints start(const std::int32_t& offset) {
    X86::Ints sums;
    asm volatile("vpbroadcastd %1, %0" : "=v"(sums) : "m"(offset));
    return sums;
  }
  /// GCC would move a sum into the register of an operand that is no longer needed, and later move it back.
  static FOVEAL_INLINE void keep(X86::Ints operand) { asm volatile("" : : "v"(operand)); }
};

struct VnniPairDot : VnniDot<std::int16_t, std::int16_t> {
  static FOVEAL_INLINE Sums add(Sums sums, Sums weights, Sums inputs) {
    asm(FOVEAL_VNNI("vpdpwssd") : "+v"(sums) : "v"(weights), "v"(inputs));
    return sums;
  }
};

struct VnniByteDot : VnniDot<std::uint8_t, std::int8_t> {
  static FOVEAL_INLINE Sums add(Sums sums, Sums weights, Sums inputs) {
    asm(FOVEAL_VNNI("vpdpbusd") : "+v"(sums) : "v"(weights), "v"(inputs));
    return sums;
  }
};

struct VnniValueDot : VnniDot<std::int8_t, std::uint8_t> {
  static FOVEAL_INLINE Sums add(Sums sums, Sums weights, Sums inputs) {
    asm(FOVEAL_VNNI("vpdpbusd") : "+v"(sums) : "v"(inputs), "v"(weights));
    return sums;
  }
};
#endif

}  // namespace
}  // namespace foveal::cpu
