#pragma once

#include "backend/cpu/kernels/quantize.h"
#include "backend/cpu/kernels/tile.h"

// Without VNNI, widening byte products to 32 bits costs as much as multiplying them. So a `Dot` that adds in 16 bits
// widens only once for each run of inputs. Of every four inputs, two go to each half of a lane. By Cauchy-Schwarz, a
// half's sum fits if the length of its weights, times the length of its inputs, does. The sums may wrap on the way.

namespace foveal::cpu {
namespace {

inline constexpr int kRun = 32;

/// Rounding 16 values makes them at most this much longer.
inline constexpr float kRoundingOfAHalf = 2;

/// Each field has a 16-bit number for each half. The inputs of a half have a step of their own, which costs nothing:
/// it is the group's step times a multiplier, and widening multiplies anyway.
struct RunScale {
  std::int32_t offsets;  ///< Where the sums start, to cancel the weights' zero point.
  std::int32_t multipliers;
};

FOVEAL_INLINE std::int32_t join_halves(std::uint32_t first, std::uint32_t second) {
  return static_cast<std::int32_t>((first & 0xFFFF) | second << 16);
}

/// Gives each lane the combination of all lanes of its half.
template <class V, class Combine>
FOVEAL_INLINE V over_halves(V x, Combine combine) {
  x = combine(x, swap_lanes<1>(x));
  x = combine(x, swap_lanes<4>(x));
  if constexpr (kLanes<V> == 16) x = combine(x, swap_lanes<8>(x));
  return x;
}

template <class Isa>
FOVEAL_INLINE auto squares_of_halves(const float* run) {
  using Floats = typename Isa::Floats;
  Floats squares{};
  FOVEAL_UNROLL
  for (int i = 0; i < kRun; i += kLanes<Floats>)
    squares = Isa::fma(load<Floats>(run + i), load<Floats>(run + i), squares);
  return over_halves(squares, [](Floats a, Floats b) { return a + b; });
}

/// The greatest length of half a run.
template <class Isa>
FOVEAL_INLINE float longest_half(const float* values, int size) {
  typename Isa::Floats squares{};
  for (int first = 0; first < size; first += kRun) squares = Isa::max(squares, squares_of_halves<Isa>(values + first));
  return __builtin_sqrtf(max_of_lanes<Isa>(squares));
}

/// Two neighbouring products are added with saturation, so their inputs' sum must be as small as each of them.
template <class Isa>
FOVEAL_INLINE auto peak_of_pairs(typename Isa::Floats x) {
  return Isa::max(magnitude<Isa>(x), magnitude<Isa>(x + swap_lanes<1>(x)));
}

/// Quantises runs of `Run` inputs for weights that are too large by `excess`, and gives the step that they share.
/// `least_steps_of(run)` has in each lane the least step of its half.
template <class Isa, int Run, int MostRuns>
FOVEAL_INLINE float quantize_halves(const float* values, int size, int excess, std::int8_t* out, RunScale* scales,
                                    auto least_steps_of) {
  using Floats = typename Isa::Floats;
  using Ints = typename Isa::Ints;
  constexpr float kLargestMultiplier = 2048;

  Floats least_steps[MostRuns];
  Floats largest{};
  Floats nan_or_zero{};
  for (int run = 0; run * Run < size; ++run) {
    least_steps[run] = least_steps_of(values + run * Run);
    largest = Isa::max(largest, least_steps[run]);
    nan_or_zero += least_steps[run] * 0.0F;
  }
  const float step = max_of_lanes<Isa>(largest) * (1 / kLargestMultiplier) + sum_of_lanes(nan_or_zero);
  const float factor = step > 1e-30F ? 1 / step : 0;

  const auto both_halves = [](Ints x) { return join_halves(x[0], x[2]); };
  for (int run = 0; run * Run < size; ++run) {
    const Floats multipliers = least_steps[run] * factor + (kRounder + 1);
    const Floats factors = factor / (multipliers - kRounder);
    Ints totals{};
    FOVEAL_UNROLL
    for (int i = 0; i < Run; i += kLanes<Floats>) {
      const auto integers = bits_as<Ints>(load<Floats>(values + run * Run + i) * factors + kRounder);
      store(narrow<std::int8_t>(integers), out + run * Run + i);
      totals += integers & 0xFFFF;
    }
    totals = over_halves(totals, [](Ints a, Ints b) { return a + b; });
    scales[run] = {both_halves(totals * -excess), both_halves(bits_as<Ints>(multipliers))};
  }
  return step;
}

/// Quantises the inputs for weights whose halves are no longer than `longest_weights`, and gives the group's step.
template <class Isa, int MostRuns>
FOVEAL_INLINE float quantize_runs(const float* values, int size, float longest_weights, std::int8_t* out,
                                  RunScale* scales) {
  using Floats = typename Isa::Floats;
  const float longest = 32767 / longest_weights - kRoundingOfAHalf;
  return quantize_halves<Isa, kRun, MostRuns>(
      values, size, kZeroPoint<std::uint8_t>, out, scales, [&](const float* run) {
        Floats peaks{};
        FOVEAL_UNROLL
        for (int i = 0; i < kRun; i += kLanes<Floats>)
          peaks = Isa::max(peaks, peak_of_pairs<Isa>(load<Floats>(run + i)));
        peaks = over_halves(peaks, [](Floats a, Floats b) { return Isa::max(a, b); });
        return Isa::max(peaks * (1 / 127.0F), Isa::sqrt(squares_of_halves<Isa>(run)) * (1 / longest));
      });
}

}  // namespace
}  // namespace foveal::cpu
