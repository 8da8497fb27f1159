#pragma once

#include "backend/cpu/kernels/simd.h"

namespace foveal::cpu {
namespace {

inline constexpr float kLog2E = 1.44269504F;

/// Adding this to a float below 2^22 leaves the nearest integer in the sum's low bits.
inline constexpr float kRounder = 0x1.8p23F;

template <class Isa, class V>
FOVEAL_INLINE V magnitude(V x) {
  return bits_as<V>(bits_as<typename Isa::Ints>(x) & 0x7FFFFFFF);
}

template <class Isa, class V, class... Rest>
FOVEAL_INLINE V polynomial(V x, float constant, Rest... higher) {
  if constexpr (sizeof...(higher) == 0) {
    return splat<V>(constant);
  } else {
    return Isa::fma(polynomial<Isa>(x, higher...), x, splat<V>(constant));
  }
}

/// 2^x for x up to 127, given a polynomial for it between -1/2 and 1/2. It stops at 2^-80, since subnormal products are
/// slow.
template <class Isa, class V, class... Coefficients>
FOVEAL_INLINE V exp2_by(V x, Coefficients... coefficients) {
  constexpr float kBiasedRounder = kRounder + 127;
  x = Isa::max(splat<V>(-80.0F), x);
  const V rounded = x + kBiasedRounder;
  const V fraction = x - (rounded - kBiasedRounder);
  const auto power = bits_as<V>(bits_as<Vector<std::uint32_t, kLanes<V>>>(rounded) << 23);
  return polynomial<Isa>(fraction, coefficients...) * power;
}

/// Within 3e-6, and exactly 1 at 0.
template <class Isa, class V>
FOVEAL_INLINE V exp2(V x) {
  return exp2_by<Isa>(x, 1.0F, 0.69312419F, 0.24024099F, 0.05590643F, 0.00958285F);
}

/// `scale` times 2^x, within 0.18%. That is enough for a result that is rounded to a byte.
template <class Isa, class V>
FOVEAL_INLINE V rough_exp2(V x, float scale) {
  if constexpr (requires { Isa::fraction(x); }) {
    x = Isa::max(splat<V>(-80.0F), x);
    return Isa::scale(polynomial<Isa>(Isa::fraction(x), scale * 1.00172F, scale * 0.65764F, scale * 0.33719F), x);
  } else {
    return exp2_by<Isa>(x, scale * 1.00044F, scale * 0.70345F, scale * 0.23843F);
  }
}

/// The square has a period of pi, so x is first brought within half of that from zero. Taylor's series to the eleventh
/// power is then within 6e-8.
template <class Isa, class V>
FOVEAL_INLINE V sine_squared(V x) {
  constexpr float kPiHigh = 3.140625F;  // It has few enough bits for its multiples to be exact.
  constexpr float kPiLow = 9.67653590e-4F;
  const V turns = (x * 0.31830989F + kRounder) - kRounder;
  const V rest = (x - turns * kPiHigh) - turns * kPiLow;
  const V sine =
      rest * polynomial<Isa>(rest * rest, 1.0F, -1.0F / 6, 1.0F / 120, -1.0F / 5040, 1.0F / 362880, -1.0F / 39916800);
  return sine * sine;
}

/// x / (1 + 2^exponent)
template <class Isa, class V>
FOVEAL_INLINE V logistic_share(V x, V exponent) {
  return x / (1.0F + exp2<Isa>(Isa::min(splat<V>(80.0F), exponent)));
}

template <class Isa, class V>
FOVEAL_INLINE V silu(V x) {
  return logistic_share<Isa>(x, x * -kLog2E);
}

/// (1 + tanh u) / 2 is the logistic function of 2u.
template <class Isa, class V>
FOVEAL_INLINE V gelu_tanh(V x) {
  constexpr float kSlope = -2 * 0.79788456F * kLog2E;
  return logistic_share<Isa>(x, x * polynomial<Isa>(x * x, kSlope, kSlope * 0.044715F));
}

/// With erfc from Abramowitz and Stegun's formula 7.1.26.
template <class Isa, class V>
FOVEAL_INLINE V gelu_erf(V x) {
  const V z = magnitude<Isa>(x) * 0.70710678F;
  const V t = 1.0F / polynomial<Isa>(z, 1.0F, 0.3275911F);
  const V series = t * polynomial<Isa>(t, 0.254829592F, -0.284496736F, 1.421413741F, -1.453152027F, 1.061405429F);
  const V tail = 0.5F * series * exp2<Isa>(z * z * -kLog2E);
  return x * (x < 0.0F ? tail : 1.0F - tail);
}

}  // namespace
}  // namespace foveal::cpu
