#pragma once

#include <cstddef>

#include "backend/cpu/kernels/tile.h"

// What measures the machine's limits.

namespace foveal::cpu {
namespace {

/// The compiler must take it that this reads and changes `value`.
template <class T>
FOVEAL_INLINE void hide(T& value) {
  asm volatile("" : "+m"(value));
}

/// Runs the product's instructions on registers alone, and says how many operations that was.
template <class Dot>
double spin(int rounds) {
  constexpr int kChains = Dot::kRows * Dot::kVectors;
  decltype(Dot::load(nullptr)) operands[2] = {};
  typename Dot::Sums kept[kChains] = {};
  hide(operands);
  hide(kept);
  typename Dot::Sums sums[kChains];
  for_each_cell<Dot::kRows, Dot::kVectors>(
      [&](int r, int v) { sums[r * Dot::kVectors + v] = kept[r * Dot::kVectors + v]; });
  for (int round = 0; round < rounds; ++round) {
    for_each_cell<Dot::kRows, Dot::kVectors>([&](int r, int v) {
      sums[r * Dot::kVectors + v] = Dot::add(sums[r * Dot::kVectors + v], operands[0], operands[1]);
    });
  }
  for_each_cell<Dot::kRows, Dot::kVectors>(
      [&](int r, int v) { kept[r * Dot::kVectors + v] = sums[r * Dot::kVectors + v]; });
  hide(kept);
  return 2.0 * rounds * kChains * kLanes<typename Dot::Sums> * kDepth<Dot>;
}

/// Reads `streams` equal parts of some memory side by side.
template <class Isa>
void read_streams(const std::byte* start, std::size_t bytes, int streams) {
  const std::size_t length = bytes / streams;
  typename Isa::Ints seen{};
  for (std::size_t offset = 0; offset < length; offset += 64) {
    for (int stream = 0; stream < streams; ++stream) seen ^= load<typename Isa::Ints>(start + stream * length + offset);
  }
  hide(seen);
}

}  // namespace
}  // namespace foveal::cpu
