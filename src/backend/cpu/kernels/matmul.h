#pragma once

#include "backend/cpu/kernels.h"
#include "backend/cpu/kernels/quantize.h"
#include "backend/cpu/kernels/tile.h"

namespace foveal::cpu {
namespace {

template <class Dot>
class Matmul {
 public:
  static constexpr MatmulKernels kernels() {
    return {kColumns, Dot::kRows, kGroup, sizeof(Weight), sizeof(Input), pack_panel, quantize_row, multiply};
  }

 private:
  using Isa = typename Dot::Isa;
  using Floats = typename Isa::Floats;
  using Weight = typename Dot::Weight;
  using Input = typename Dot::Input;

  static constexpr int kWidth = kLanes<Floats>;
  static constexpr int kColumns = Dot::kVectors * kWidth;
  static constexpr bool kRotated = sizeof(Weight) == 1;
  static constexpr int kGroup = kRotated ? 2 * kInputUnit : 4 * kInputUnit;
  static constexpr int kStepBytes = kColumns * sizeof(float);
  static constexpr int kGroupBytes = kStepBytes + kGroup * kColumns * sizeof(Weight);
  /// The groups of weights that stay in the first-level cache while every row passes them.
  static constexpr int kResidentGroups = kGroupBytes > 16384 ? 1 : 17408 / kGroupBytes;
  static constexpr int kLine = 64;

  /// Scales, rotates and quantises one group. Weights and inputs go the same way, with reciprocal scales.
  template <class T>
  static FOVEAL_INLINE float quantize_group(const float* values, const float* scales, int available, int size, T* out) {
    alignas(64) float scaled[kGroup];
    for (int i = 0; i < kGroup; i += kWidth) {
      store(i < size ? load_first<Floats>(values + i, available - i) * load<Floats>(scales + i) : Floats{}, scaled + i);
    }
    if constexpr (kRotated) size == kGroup ? rotate<Isa, kGroup>(scaled) : rotate<Isa, kInputUnit>(scaled);
    return quantize<Isa>(scaled, size, out);
  }

  static void pack_panel(const float* weights, const float* input_scales, int padded_inputs, std::byte* panel) {
    for (int first = 0; first < padded_inputs; first += kGroup, panel += kGroupBytes) {
      const int size = smaller(kGroup, padded_inputs - first);
      auto* steps = reinterpret_cast<float*>(panel);
      auto* packed = reinterpret_cast<Weight*>(panel + kStepBytes);
      for (int column = 0; column < kColumns; ++column) {
        alignas(64) Weight group[kGroup];
        const float step =
            quantize_group(weights + column * padded_inputs + first, input_scales + first, size, size, group);
        steps[column] = kRotated ? step / size : step;
        for (int i = 0; i < size; i += kDepth<Dot>) {
          __builtin_memcpy(packed + i * kColumns + column * kDepth<Dot>, group + i, kDepth<Dot> * sizeof(Weight));
        }
      }
    }
  }

  static void quantize_row(const float* values, const float* input_scales, int inputs, const QuantizedRows& out,
                           int row) {
    for (int first = 0; first < out.padded_inputs; first += kGroup) {
      const int size = smaller(kGroup, out.padded_inputs - first);
      const std::ptrdiff_t index = std::ptrdiff_t{first / kGroup} * out.rows + row;
      Input* group = reinterpret_cast<Input*>(out.values) + index * kGroup;
      const float step = quantize_group(values + first, input_scales + first, inputs - first, size, group);
      std::int32_t total = 0;
      if constexpr (kZeroPoint<Weight> != 0) {
        for (int i = 0; i < size; ++i) total += group[i];
      }
      out.scales[index] = {step, -kZeroPoint<Weight> * total};
    }
  }

  /// Adds one group's products to the sums of `Rows` rows. Each step asks for `Lines` cache lines from `ahead` on.
  template <int Rows, int Lines>
  static FOVEAL_INLINE void add_group(const PanelProduct& product, int row, int group, const std::byte* ahead) {
    const std::ptrdiff_t index = std::ptrdiff_t{group} * product.input.rows + product.first_row + row;
    const Input* inputs = reinterpret_cast<const Input*>(product.input.values) + index * kGroup;
    const GroupScale* scales = product.input.scales + index;
    const std::byte* start = product.panel + std::ptrdiff_t{group} * kGroupBytes;
    const auto* weights = reinterpret_cast<const Weight*>(start + kStepBytes);

    Tile<Dot, Rows, Dot::kVectors> tile;
    tile.for_each([&](int r, int v) {
      if constexpr (kZeroPoint<Weight> != 0) {
        tile.sums[r][v] = splat<typename Dot::Sums>(scales[r].offset);
      } else {
        tile.sums[r][v] = typename Dot::Sums{};
      }
    });
    const Input* end = inputs + smaller(kGroup, product.input.padded_inputs - group * kGroup);
    do {
      FOVEAL_UNROLL
      for (int line = 0; line < Lines; ++line) __builtin_prefetch(ahead + line * kLine, 0, 2);
      tile.step([&](int v) { return weights + v * kWidth * kDepth<Dot>; }, [&](int r) { return inputs + r * kGroup; });
      ahead += kColumns * kDepth<Dot> * sizeof(Weight) / (Lines == 1 ? kLinesPerStep : 1);
      weights += kColumns * kDepth<Dot>;
      inputs += kDepth<Dot>;
    } while (inputs != end);

    float* sums = product.sums + row * kColumns;
    tile.for_each([&](int r, int v) {
      float* sum = sums + r * kColumns + v * kWidth;
      const Floats steps = load<Floats>(start + v * sizeof(Floats)) * scales[r].step;
      store(Isa::fma(tile.floats(r, v), steps, load<Floats>(sum)), sum);
    });
  }

  static constexpr int kLinesPerStep = (kColumns * kDepth<Dot> * sizeof(Weight) + kLine - 1) / kLine;

  static void multiply(const PanelProduct& product) {
    for (int row = 0; row < product.rows; ++row) {
      for (int column = 0; column < kColumns; column += kWidth) {
        store(product.bias ? load<Floats>(product.bias + column) : Floats{}, product.sums + row * kColumns + column);
      }
    }
    const int groups = (product.input.padded_inputs + kGroup - 1) / kGroup;
    for (int first = 0; first < groups; first += kResidentGroups) {
      for (int row = 0; row < product.rows; row += Dot::kRows) {
        with_constant<Dot::kRows>(product.rows - row, [&](auto rows) {
          for (int group = first; group < smaller(groups, first + kResidentGroups); ++group) {
            const std::byte* start = product.panel + std::ptrdiff_t{group} * kGroupBytes;
            if (product.rows < kLinesPerStep * Dot::kRows) {
              add_group<rows, kLinesPerStep>(product, row, group, start + 4096);
            } else {
              const int share = row / Dot::kRows % kLinesPerStep;
              add_group<rows, 1>(product, row, group,
                                 start + kResidentGroups * kGroupBytes + share * kGroupBytes / kLinesPerStep);
            }
          }
        });
      }
    }
    finish(product);
  }

  static void finish(const PanelProduct& product) {
    const auto write = [&](auto value_at) {
      for (int row = 0; row < product.rows; ++row) {
        for (int column = 0; column < product.out_columns; column += kWidth) {
          store_first(value_at(product.sums + row * kColumns + column), product.out + row * product.out_stride + column,
                      product.out_columns - column);
        }
      }
    };
    switch (product.epilogue) {
      case Epilogue::kNone:
        return write([](const float* sums) { return load<Floats>(sums); });
      case Epilogue::kGeluTanh:
        return write([](const float* sums) { return gelu_tanh<Isa>(load<Floats>(sums)); });
      case Epilogue::kGeluErf:
        return write([](const float* sums) { return gelu_erf<Isa>(load<Floats>(sums)); });
      case Epilogue::kSiluGate:
        return write(
            [](const float* sums) { return silu<Isa>(load<Floats>(sums)) * load<Floats>(sums + kColumns / 2); });
    }
  }
};

}  // namespace
}  // namespace foveal::cpu
