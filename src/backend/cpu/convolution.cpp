#include <algorithm>
#include <cstdlib>

#include "backend/cpu/cpu_backend.h"
#include "base/units.h"

namespace foveal::cpu {

// Rows that lie `dilation` apart are made neighbours. Each window is then one stretch of memory, which overlaps the
// next, so the product reads the windows where they are, and none is copied out.
void CpuBackend::convolve(Tensor x, const Matrix& weights, int dilation, Tensor out) {
  const int reach = x.rows - out.rows;
  invariant(weights.inputs == (reach / dilation + 1) * x.columns && reach % dilation == 0);
  // A slice's quantised windows stay in the second-level caches until they are multiplied.
  constexpr int kCachedInputs = 192 << 10;
  const int slices = ceil_div(out.rows, std::max(kMostTaskRows, threads() * (kCachedInputs / weights.inputs)));
  for (int slice = 0, first = 0; slice < slices; ++slice) {
    const RowRun all{.rows = (out.rows - first) / (slices - slice)};
    const int phase_rows = ceil_div(all.rows + reach, dilation);
    const auto place_of = [&](int row) { return row % dilation * phase_rows + row / dilation; };
    std::byte* memory = convolution_scratch_.at_least(sizeof(float) * phase_rows * dilation * x.columns);
    const Tensor windows{reinterpret_cast<float*>(memory), phase_rows * dilation, weights.inputs, x.columns};
    pool().for_each(all.rows + reach, x.columns,
                    [&](int row) { std::copy_n(x.row(first + row), x.columns, windows.row(place_of(row))); });
    window_starts_.resize(all.rows);
    for (int row = 0; row < all.rows; ++row) window_starts_[row] = place_of(row);
    multiply({"convolution", all.rows, windows, {&all, 1}, window_starts_}, weights, Epilogue::kNone,
             out.slice_rows(first, all.rows));
    first += all.rows;
  }
}

void CpuBackend::convolve_depthwise(Tensor x, Tensor taps, Tensor bias, Tensor out) {
  invariant(x.rows == out.rows + taps.rows - 1 && x.columns == out.columns && taps.columns == out.columns);
  const Profiler::Timer timer(
      profiler_,
      {.name = "depthwise convolution", .rows = out.rows, .shape = {out.columns}, .bytes = 4.0 * x.rows * x.columns});
  pool().for_each(out.rows, taps.rows * out.columns, [&](int row) {
    kernels_.convolve_depthwise(
        {x.row(row), x.stride, taps.data, taps.stride, taps.rows, bias.data, out.columns, out.row(row)});
  });
}

void CpuBackend::snake(Tensor x, Tensor frequencies, Tensor amplitudes, Tensor out) {
  invariant(x.rows == out.rows && x.columns == out.columns && frequencies.columns == x.columns);
  const Profiler::Timer timer(
      profiler_, {.name = "snake", .rows = x.rows, .shape = {x.columns}, .bytes = 4.0 * x.rows * x.columns});
  pool().for_each(x.rows, 2 * x.columns, [&](int row) {
    kernels_.snake(x.row(row), frequencies.data, amplitudes.data, x.columns, out.row(row));
  });
}

}  // namespace foveal::cpu
