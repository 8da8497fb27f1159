#pragma once

#include "backend/cpu/kernels/attention.h"
#include "backend/cpu/kernels/delta_net.h"
#include "backend/cpu/kernels/grouped_matmul.h"
#include "backend/cpu/kernels/matmul.h"
#include "backend/cpu/kernels/norm.h"
#include "backend/cpu/kernels/tower_attention.h"
#include "backend/cpu/kernels/vocoder.h"

namespace foveal::cpu {
namespace {

/// Every kernel, for the instruction set that has these dot products: of 16-bit weights, of 8-bit ones, of 8-bit values
/// with attention's weights, its fastest of 16 bits, and of 8 bits in short runs.
template <class Dot16, class Dot8, class ValueDot8 = Dot8, class FastDot16 = Dot16, class RunDot8 = Dot8>
constexpr Kernels make_kernels() {
  using Isa = typename Dot16::Isa;
  return {.int16 = Matmul<Dot16>::kernels(),
          .fast16 = Matmul<FastDot16>::kernels(),
          .int8 = Matmul<Dot8>::kernels(),
          .int5 = Matmul<Dot8, Grid<Dot8, 5>>::kernels(),
          .int4 = Matmul<Dot8, Grid<Dot8, 4>>::kernels(),
          .grouped = make_grouped<RunDot8>(),
          .attention = Attention<Dot16>::kernels(),
          .tower_attention = TowerAttention<Dot8, ValueDot8>::kernels(),
          .delta_net = {convolve_head<Isa>, recur_strip<Isa>, gated_norm<Isa>},
          .gate_by_sigmoid = gate_by_sigmoid<Isa>,
          .convolve_depthwise = convolve_depthwise<Isa>,
          .snake = snake<Isa>,
          .add_rms_norm = add_rms_norm<Isa>,
          .add_layer_norm = add_layer_norm<Isa>,
          .add_energies = add_energies<Isa>,
          .read_streams = read_streams<Isa>};
}

}  // namespace
}  // namespace foveal::cpu
