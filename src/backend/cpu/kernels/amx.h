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
    using Ints = typename Dot::Isa::Ints;
    static constexpr int kRows = 16;
    static constexpr int kRowBytes = 64;
    static_assert(kColumns<Dot> * 4 == 4 * kRowBytes && sizeof(typename Dot::Weight) == 1);

    static FOVEAL_INLINE void configure() { Tiles::configure(); }

    /// Gives how many of the rows it added.
    static int add(const GroupProduct<AmxDot>& group, int rows, const std::byte* weights, const std::byte* next,
                   int next_bytes) {
      const int tiles = rows / kRows;
      if (tiles == 0) return 0;
      configure();
      const int share = padded(next_bytes / tiles, kCacheLine);
      for (int tile = 0; tile < tiles; ++tile) {
        prefetch(next + tile * share, share);
        add_tile(group.from(tile * kRows), weights);
      }
      return tiles * kRows;
    }

    /// Multiplies 16 rows with some vectors of columns. `depth` is rounded up to 64, so the inputs must end in zeros.
    /// The weights of the next four inputs lie `step_stride` further on, and the next vector's lie `apart`.
    template <int Vectors>
    static FOVEAL_INLINE void multiply(const void* inputs, int stride, const void* weights, int step_stride, int apart,
                                       int depth, Ints (&products)[kRows][4]) {
      const auto for_each_vector = [](auto body) {
        [&]<int... V>(std::integer_sequence<int, V...>) {
          (body(Constant<V>()), ...);
        }(std::make_integer_sequence<int, Vectors>());
      };
      for_each_vector([](auto v) { Tiles::template zero<v>(); });
      for (int first = 0; first < depth; first += kRowBytes) {
        Tiles::template load<kInputs>(static_cast<const std::byte*>(inputs) + first, stride);
        for_each_vector([&](auto v) {
          const std::byte* start = static_cast<const std::byte*>(weights) + first / 4 * step_stride + v * apart;
          Tiles::template load<kWeights + v % 2>(start, step_stride);
          Tiles::template multiply<v, kInputs, kWeights + v % 2, typename Dot::Input>();
        });
      }
      for_each_vector([&](auto v) { Tiles::template store<v>(&products[0][v], sizeof products[0]); });
    }

   private:
    static constexpr int kInputs = 4;
    static constexpr int kWeights = 6;

    static FOVEAL_INLINE void add_tile(const GroupProduct<AmxDot> group, const std::byte* weights) {
      Ints products[kRows][4];
      multiply<4>(group.inputs, kGroup<Dot>, weights, 4 * kRowBytes, kRowBytes, group.size, products);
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
