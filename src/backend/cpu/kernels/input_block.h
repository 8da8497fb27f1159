#pragma once

#include "backend/cpu/kernels.h"
#include "backend/cpu/kernels/runs.h"

// Weights that keep another tool's codes cannot be rotated, so their inputs are not either. An outlier then coarsens
// all inputs that share its step. That is why each short run of inputs has a step of its own.

namespace foveal::cpu {
namespace {

template <class Isa, int Size>
FOVEAL_INLINE float sum_of(const float* values) {
  typename Isa::Floats sums{};
  for (int i = 0; i < Size; i += kLanes<decltype(sums)>) sums += load<decltype(sums)>(values + i);
  return sum_of_lanes(sums);
}

/// One row's block of inputs. Each `Span` of them is summed in one go.
template <class Dot, int Run, int Span>
struct InputBlock {
  using Isa = typename Dot::Isa;
  using Input = typename Dot::Input;

  /// Takes `size` inputs, for weights that are too large by `excess`. A NaN among them makes a step NaN.
  FOVEAL_INLINE void quantize_from(const float* inputs, int size, int excess) {
    for (int run = 0; run < size / Run; ++run, inputs += Run) {
      const auto [run_step, total] = quantize<Isa>(inputs, Run, values + run * Run);
      steps[run] = run_step;
      offsets[run] = -excess * total;
      totals[run] = sum_of<Isa, Run>(inputs);
    }
  }

  FOVEAL_INLINE float shared_step() const { return 1; }

  Input values[kSuperBlock];
  float steps[kSuperBlock / Run];
  std::int32_t offsets[kSuperBlock / Run];  ///< Where a run's sums start.
  float totals[kSuperBlock / Run];          ///< Of a run's inputs. They multiply the weights' minimums.
};

/// As in runs.h, each half of a span has a multiple of one step. Codes of up to six bits cannot overflow a run's sums.
/// Whole bytes can, so their spans are half as long, and the inputs are kept small enough for any weights.
template <AddsInInt16 Dot, int Run, int Span>
struct InputBlock<Dot, Run, Span> {
  using Isa = typename Dot::Isa;
  using Floats = typename Isa::Floats;

  FOVEAL_INLINE void quantize_from(const float* inputs, int size, int excess) {
    step = quantize_halves<Isa, Span, kSuperBlock / Span>(inputs, size, excess, values, scales, least_steps);
    const float factor = step > 1e-30F ? 1 / step : 0;
    for (int run = 0; run < size / Run; ++run) totals[run] = sum_of<Isa, Run>(inputs + run * Run) * factor;
  }

  FOVEAL_INLINE float shared_step() const { return step; }

  std::int8_t values[kSuperBlock];
  RunScale scales[kSuperBlock / Span];
  float totals[kSuperBlock / Run];  ///< In steps.
  float step;

 private:
  static FOVEAL_INLINE Floats least_steps(const float* span) {
    // Rounding adds up to a half to each magnitude.
    constexpr int kMostMagnitudes = 32767 / 128 - Span / 4;
    Floats magnitudes{};
    Floats peaks{};
    FOVEAL_UNROLL
    for (int i = 0; i < Span; i += kLanes<Floats>) {
      const auto x = load<Floats>(span + i);
      magnitudes += magnitude<Isa>(x);
      peaks = Isa::max(peaks, Span < Run ? peak_of_pairs<Isa>(x) : magnitude<Isa>(x));
    }
    const Floats for_peaks = over_halves(peaks, [](Floats a, Floats b) { return Isa::max(a, b); }) * (1 / 127.0F);
    // A NaN must come through.
    if constexpr (Span == Run) return for_peaks + magnitudes * 0.0F;
    return Isa::max(for_peaks,
                    over_halves(magnitudes, [](Floats a, Floats b) { return a + b; }) / float{kMostMagnitudes});
  }
};

}  // namespace
}  // namespace foveal::cpu
