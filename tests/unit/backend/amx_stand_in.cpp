// The VNNI and AMX kernels, with loops in place of their instructions, so that every machine tests them.

#include <cstring>

#include "backend/amx_stand_in.h"
#include "backend/cpu/isa/portable.h"
#include "backend/cpu/kernels/amx.h"

namespace foveal::cpu {
namespace {

/// The weights are signed if the inputs are not.
template <class Input>
std::int32_t dot_of_four(const void* weights, const void* inputs) {
  using Weight = std::conditional_t<std::is_signed_v<Input>, std::uint8_t, std::int8_t>;
  std::int32_t sum = 0;
  for (int i = 0; i < 4; ++i) {
    sum += static_cast<const Weight*>(weights)[i] * static_cast<const Input*>(inputs)[i];
  }
  return sum;
}

template <class Weight, class Input>
struct LoopedVnni : IntegerDot<Portable<16>, Weight, Input> {
  using Sums = Portable<16>::Ints;
  static constexpr int kRows = 2;

  static __attribute__((noinline)) Sums add(const Sums& sums, const Sums& weights, const Sums& inputs) {
    Sums result = sums;
    for (int lane = 0; lane < 16; ++lane) {
      const std::int32_t operands[] = {weights[lane], inputs[lane]};
      result[lane] += dot_of_four<Input>(&operands[0], &operands[1]);
    }
    return result;
  }
};

thread_local std::int32_t tiles[8][16][16];

struct LoopedTiles {
  static void configure() {}

  template <int Tile>
  static void zero() {
    std::memset(tiles[Tile], 0, sizeof tiles[Tile]);
  }
  template <int Tile>
  static void load(const void* from, std::ptrdiff_t stride) {
    for (int row = 0; row < 16; ++row) std::memcpy(tiles[Tile][row], static_cast<const char*>(from) + row * stride, 64);
  }
  template <int Tile>
  static void store(void* to, std::ptrdiff_t stride) {
    for (int row = 0; row < 16; ++row) std::memcpy(static_cast<char*>(to) + row * stride, tiles[Tile][row], 64);
  }
  template <int Sums, int Inputs, int Weights, class Input>
  static void multiply() {
    for (int row = 0; row < 16; ++row) {
      for (int step = 0; step < 16; ++step) {
        for (int column = 0; column < 16; ++column) {
          tiles[Sums][row][column] += dot_of_four<Input>(&tiles[Weights][step][column], &tiles[Inputs][row][step]);
        }
      }
    }
  }
};

}  // namespace

InstructionSet amx_stand_in() {
  using Dot = AmxDot<LoopedVnni<std::uint8_t, std::int8_t>, LoopedTiles>;
  using ValueDot = AmxDot<LoopedVnni<std::int8_t, std::uint8_t>, LoopedTiles>;
  static const Kernels kernels = [] {
    Kernels all = kPortableKernels;
    all.int8 = Matmul<Dot>::kernels();
    all.int5 = Matmul<Dot, Grid<Dot, 5>>::kernels();
    all.int4 = Matmul<Dot, Grid<Dot, 4>>::kernels();
    all.grouped = make_grouped<LoopedVnni<std::uint8_t, std::int8_t>>();
    all.tower_attention = TowerAttention<Dot, ValueDot>::kernels();
    return all;
  }();
  return {"amx_stand_in", &kernels};
}

}  // namespace foveal::cpu
