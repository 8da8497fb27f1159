#pragma once

#include "backend/cpu/kernels/group_product.h"

namespace foveal::cpu {
namespace {

/// Multiplies bytes on AMX's tiles, 16 rows at a time. They read the panels of `Dot` as they are and give the same
/// integers, so the rows that are left over go to `Dot` with no change in the result.
/// `Tiles` has the instructions, for eight registers of 16 rows of 64 bytes.
template <class Dot, class Tiles>
struct AmxDot : Dot {
  struct Wide {
    static constexpr int kRows = 16;
    static constexpr int kRowBytes = 64;
    static constexpr int kStride = kColumns<Dot> * 4;
    static_assert(kStride == 4 * kRowBytes && sizeof(typename Dot::Weight) == 1);

    /// Gives how many of the rows it added.
    static int add(const GroupProduct<AmxDot>& group, int rows, const std::byte* weights, const std::byte* next,
                   int next_bytes) {
      const int tiles = rows / kRows;
      if (tiles == 0) return 0;
      Tiles::configure();
      const int share = padded(next_bytes / tiles, kCacheLine);
      for (int tile = 0; tile < tiles; ++tile) {
        prefetch(next + tile * share, share);
        add_tile(group.from(tile * kRows), weights);
      }
      return tiles * kRows;
    }

   private:
    static constexpr int kInputs = 4;
    static constexpr int kWeights = 6;

    template <class Body>
    static FOVEAL_INLINE void for_each_vector(Body body) {
      body(Constant<0>());
      body(Constant<1>());
      body(Constant<2>());
      body(Constant<3>());
    }

    static FOVEAL_INLINE void add_tile(const GroupProduct<AmxDot> group, const std::byte* weights) {
      using Ints = typename Dot::Isa::Ints;
      for_each_vector([](auto v) { Tiles::template zero<v>(); });
      for (int first = 0; first < group.size; first += kRowBytes) {
        Tiles::template load<kInputs>(group.inputs + first, kGroup<Dot>);
        for_each_vector([&](auto v) {
          Tiles::template load<kWeights + v % 2>(weights + first * kColumns<Dot> + v * kRowBytes, kStride);
          Tiles::template multiply<v, kInputs, kWeights + v % 2>();
        });
      }
      Ints products[kRows][4];
      for_each_vector([&](auto v) { Tiles::template store<v>(&products[0][v], kStride); });
      for (int r = 0; r < kRows; ++r) {
        for (int v = 0; v < 4; ++v) {
          const Ints sums = products[r][v] + group.scales[r].offset;
          group.add_scaled(r, v, __builtin_convertvector(sums, typename Dot::Isa::Floats));
        }
      }
    }
  };
};

}  // namespace
}  // namespace foveal::cpu
