#pragma once

#include "backend/cpu/kernels/math.h"

namespace foveal::cpu {
namespace {

/// By Cauchy-Schwarz, two groups that are no longer than this have a dot product that fits in an int32.
inline constexpr float kLongestGroup = 46000;

template <class T>
constexpr float kLargest = sizeof(T) == 1 ? 127 : 32767;

/// Unsigned bytes hold their value plus this.
template <class T>
constexpr int kZeroPoint = std::is_unsigned_v<T> ? 128 : 0;

/// The upper half of a float32.
enum class BFloat16 : std::uint16_t {};

/// Stores `values * factor` as T, rounded to nearest.
template <class T, class V>
FOVEAL_INLINE void store_scaled(V values, float factor, T* out) {
  if constexpr (std::is_same_v<T, float>) {
    store(values * factor, out);
  } else if constexpr (std::is_same_v<T, BFloat16>) {
    const auto bits = bits_as<Vector<std::uint32_t, kLanes<V>>>(values * factor);
    store(__builtin_convertvector((bits + 0x8000) >> 16, Vector<std::uint16_t, kLanes<V>>), out);
  } else {
    const auto integers = bits_as<Vector<std::int32_t, kLanes<V>>>(values * factor + (kRounder + kZeroPoint<T>));
    store(narrow<T>(integers), out);
  }
}

struct Quantized {
  float step;
  std::int32_t total;  ///< Of the integers, if they are signed bytes.
};

/// Quantises `size` values, a multiple of the lanes. A NaN among them makes the step NaN.
template <class Isa, class T>
FOVEAL_INLINE Quantized quantize(const float* values, int size, T* out, float largest = kLargest<T>,
                                 float least_step = 0) {
  using Floats = typename Isa::Floats;
  Floats peaks{};
  Floats squares{};
  for (int i = 0; i < size; i += kLanes<Floats>) {
    const auto x = load<Floats>(values + i);
    peaks = Isa::max(peaks, magnitude<Isa>(x));
    squares = Isa::fma(x, x, squares);
  }
  const float for_peak = max_of_lanes<Isa>(peaks) * (1 / largest);
  const float for_length = __builtin_sqrtf(sum_of_lanes(squares)) * (1 / kLongestGroup);
  const float for_both = for_length < for_peak ? for_peak : for_length;
  const float step = for_both < least_step ? least_step : for_both;
  const float factor = step > 1e-30F ? 1 / step : 0;
  typename Isa::Ints totals{};
  for (int i = 0; i < size; i += kLanes<Floats>) {
    const auto x = load<Floats>(values + i);
    store_scaled(x, factor, out + i);
    // Reading the bytes back would wait for their stores.
    if constexpr (std::is_same_v<T, std::int8_t>)
      totals += bits_as<decltype(totals)>(x * factor + kRounder) << 24 >> 24;
  }
  return {step, sum_of_lanes(totals)};
}

template <class Isa, int Distance, class V>
FOVEAL_INLINE V mix_lanes(V x) {
  if constexpr (Distance == kLanes<V>) {
    return x;
  } else {
    const V signs = (lane_numbers<typename Isa::Ints>() & Distance) != 0 ? splat<V>(-1.0F) : splat<V>(1.0F);
    return mix_lanes<Isa, 2 * Distance>(Isa::fma(x, signs, swap_lanes<Distance>(x)));
  }
}

/// The Walsh-Hadamard transform, in place. Applied to both operands it multiplies their dot product by `Size`, and
/// it spreads an outlier over its group, so that one step suits every value.
template <class Isa, int Size>
FOVEAL_INLINE void rotate(float* values) {
  using Floats = typename Isa::Floats;
  constexpr int kCount = Size / kLanes<Floats>;
  Floats x[kCount];
  FOVEAL_UNROLL
  for (int i = 0; i < kCount; ++i) x[i] = mix_lanes<Isa, 1>(load<Floats>(values + i * kLanes<Floats>));
  FOVEAL_UNROLL
  for (int distance = 1; distance < kCount; distance *= 2) {
    FOVEAL_UNROLL
    for (int pair = 0; pair < kCount / 2; ++pair) {
      const int i = pair / distance * 2 * distance + pair % distance;
      const Floats first = x[i];
      x[i] = first + x[i + distance];
      x[i + distance] = first - x[i + distance];
    }
  }
  FOVEAL_UNROLL
  for (int i = 0; i < kCount; ++i) store(x[i], values + i * kLanes<Floats>);
}

}  // namespace
}  // namespace foveal::cpu
