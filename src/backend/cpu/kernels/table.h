#pragma once

#include "backend/cpu/kernels/attention.h"
#include "backend/cpu/kernels/matmul.h"
#include "backend/cpu/kernels/norm.h"

namespace foveal::cpu {
namespace {

/// Every kernel, for the instruction set that has these dot products of 16-bit and 8-bit weights.
template <class Dot16, class Dot8>
constexpr Kernels make_kernels() {
  using Isa = typename Dot16::Isa;
  return {Matmul<Dot16>::kernels(), Matmul<Dot8>::kernels(), Attention<Dot16>::kernels(),
          add_rms_norm<Isa>,        add_layer_norm<Isa>,     add_energies<Isa>};
}

}  // namespace
}  // namespace foveal::cpu
