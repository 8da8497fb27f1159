#pragma once

#include "backend/cpu/kernels.h"
#include "backend/cpu/kernels/math.h"

namespace foveal::cpu {
namespace {

template <class Isa>
void convolve_depthwise(const DepthwiseRow& row) {
  using Floats = typename Isa::Floats;
  for (int i = 0; i < row.size; i += kLanes<Floats>) {
    const int left = row.size - i;
    auto sum = load_first<Floats>(row.bias + i, left);
    for (int tap = 0; tap < row.window; ++tap) {
      sum = Isa::fma(load_first<Floats>(row.x + tap * row.x_stride + i, left),
                     load_first<Floats>(row.taps + tap * row.tap_stride + i, left), sum);
    }
    store_first(sum, row.out + i, left);
  }
}

template <class Isa>
void snake(const float* x, const float* frequencies, const float* amplitudes, int size, float* out) {
  using Floats = typename Isa::Floats;
  for (int i = 0; i < size; i += kLanes<Floats>) {
    const int left = size - i;
    const auto values = load_first<Floats>(x + i, left);
    const Floats ripple = sine_squared<Isa>(values * load_first<Floats>(frequencies + i, left));
    store_first(Isa::fma(ripple, load_first<Floats>(amplitudes + i, left), values), out + i, left);
  }
}

}  // namespace
}  // namespace foveal::cpu
