#pragma once

#include "backend/cpu/kernels.h"
#include "backend/cpu/kernels/math.h"

namespace foveal::cpu {
namespace {

/// The sums of a panel of `Columns` columns start at its bias.
template <class Isa, int Columns>
FOVEAL_INLINE void start_sums(const PanelProduct product) {
  using Floats = typename Isa::Floats;
  for (int row = 0; row < product.input.rows; ++row) {
    for (int column = 0; column < Columns; column += kLanes<Floats>) {
      store(product.bias ? load<Floats>(product.bias + column) : Floats{}, product.sums + row * Columns + column);
    }
  }
}

/// Moves a finished panel of `Columns` columns from its sums to the output, through the epilogue.
template <class Isa, int Columns>
__attribute__((noinline)) void write_out(const PanelProduct product) {
  using Floats = typename Isa::Floats;
  constexpr int kRowsAhead = 6;
  const auto write = [&](auto value_at) {
    const int whole = product.out_columns / kLanes<Floats> * kLanes<Floats>;
    for (int row = 0; row < product.input.rows; ++row) {
      const float* sums = product.sums + row * Columns;
      float* out = product.out + row * product.out_stride;
      if (row + kRowsAhead < product.input.rows)
        prefetch_for_writing(out + kRowsAhead * product.out_stride, whole * int{sizeof(float)});
      for (int column = 0; column < whole; column += kLanes<Floats>) store(value_at(sums + column), out + column);
      if (whole < product.out_columns) store_first(value_at(sums + whole), out + whole, product.out_columns - whole);
    }
  };
  switch (product.epilogue) {
    case Epilogue::kNone:
      return write([](const float* sums) { return load<Floats>(sums); });
    case Epilogue::kGeluTanh:
      return write([](const float* sums) { return gelu_tanh<Isa>(load<Floats>(sums)); });
    case Epilogue::kGeluErf:
      return write([](const float* sums) { return gelu_erf<Isa>(load<Floats>(sums)); });
    case Epilogue::kSilu:
      return write([](const float* sums) { return silu<Isa>(load<Floats>(sums)); });
    case Epilogue::kSiluGate:
      return write([](const float* sums) { return silu<Isa>(load<Floats>(sums)) * load<Floats>(sums + Columns / 2); });
  }
}

}  // namespace
}  // namespace foveal::cpu
