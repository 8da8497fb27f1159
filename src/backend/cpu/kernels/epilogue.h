#pragma once

#include "backend/cpu/kernels.h"
#include "backend/cpu/kernels/math.h"

namespace foveal::cpu {
namespace {

/// Moves a finished panel of `Columns` columns from its sums to the output, through the epilogue.
template <class Isa, int Columns>
__attribute__((noinline)) void write_out(const PanelProduct product) {
  using Floats = typename Isa::Floats;
  const auto write = [&](auto value_at) {
    for (int row = 0; row < product.input.rows; ++row) {
      for (int column = 0; column < product.out_columns; column += kLanes<Floats>) {
        store_first(value_at(product.sums + row * Columns + column), product.out + row * product.out_stride + column,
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
      return write([](const float* sums) { return silu<Isa>(load<Floats>(sums)) * load<Floats>(sums + Columns / 2); });
  }
}

}  // namespace
}  // namespace foveal::cpu
