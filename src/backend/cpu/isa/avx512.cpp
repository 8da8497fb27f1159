// Otherwise GCC 12 copies each of a tile's sums to another register before its loop.
#ifndef __clang__
#pragma GCC optimize("no-tree-coalesce-vars")
#endif

#include "backend/cpu/isa/x86.h"
#include "backend/cpu/kernels/amx.h"

namespace foveal::cpu {
namespace {

/// Assembly, since GCC's intrinsics do not tell it that tiles read and write memory.
struct AmxTiles {
  /// A thread keeps its configuration, unless other code in it has released or reshaped the tiles.
  static FOVEAL_INLINE void configure() {
    struct alignas(64) Shapes {
      std::uint8_t palette;
      std::uint8_t unused[15];
      std::uint16_t row_bytes[16];
      std::uint8_t rows[16];
    };
    static constexpr Shapes kWanted{1, {}, {64, 64, 64, 64, 64, 64, 64, 64}, {16, 16, 16, 16, 16, 16, 16, 16}};
    Shapes current;
    asm volatile("sttilecfg %0" : "=m"(current));
    if (__builtin_memcmp(&current, &kWanted, sizeof current) != 0) asm volatile("ldtilecfg %0" : : "m"(kWanted));
  }

  template <int Tile>
  static FOVEAL_INLINE void zero() {
    asm volatile("tilezero %%tmm%c0" : : "i"(Tile));
  }
  template <int Tile>
  static FOVEAL_INLINE void load(const void* from, std::ptrdiff_t stride) {
    asm volatile("tileloadd (%1,%2,1), %%tmm%c0" : : "i"(Tile), "r"(from), "r"(stride) : "memory");
  }
  template <int Tile>
  static FOVEAL_INLINE void store(void* to, std::ptrdiff_t stride) {
    asm volatile("tilestored %%tmm%c0, (%1,%2,1)" : : "i"(Tile), "r"(to), "r"(stride) : "memory");
  }
  /// Either the inputs or the weights are signed.
  template <int Sums, int Inputs, int Weights, class Input>
  static FOVEAL_INLINE void multiply() {
    if constexpr (std::is_signed_v<Input>) {
      asm volatile("tdpbsud %%tmm%c2, %%tmm%c1, %%tmm%c0" : : "i"(Sums), "i"(Inputs), "i"(Weights));
    } else {
      asm volatile("tdpbusd %%tmm%c2, %%tmm%c1, %%tmm%c0" : : "i"(Sums), "i"(Inputs), "i"(Weights));
    }
  }
};

}  // namespace

constinit const Kernels kAvx512Kernels = make_kernels<VnniPairDot, VnniByteDot, VnniValueDot>();
constinit const Kernels kAmxKernels = make_kernels<VnniPairDot, AmxDot<VnniByteDot, AmxTiles>,
                                                   AmxDot<VnniValueDot, AmxTiles>, VnniPairDot, VnniByteDot>();

}  // namespace foveal::cpu
