#pragma once

#include "backend/cpu/kernels/group_product.h"
#include "backend/cpu/kernels/grouped_storage.h"
#include "backend/cpu/kernels/input_block.h"
#include "backend/cpu/kernels/spin.h"

namespace foveal::cpu {
namespace {

/// VNNI finishes a run so soon that half a tile, whose totals fit in the registers too, is a fifth faster.
template <class Dot>
constexpr int kBlockRows = std::is_unsigned_v<typename Dot::Weight> && !AddsInInt16<Dot> ? Dot::kRows / 2 : Dot::kRows;

/// Some rows of one block of inputs, times that block of a panel. A block's products are summed from zero, and only
/// then added to the row's. So it makes no difference which thread computes a block.
template <class Dot, int Run, int Span>
struct BlockProduct {
  using Isa = typename Dot::Isa;
  using Floats = typename Isa::Floats;
  using Input = typename Dot::Input;
  using Steps = BlockSteps<Dot, Run>;
  static constexpr int kPanel = kColumns<Dot>;
  static constexpr std::ptrdiff_t kRowStride = sizeof(InputBlock<Dot, Run, Span>) / sizeof(Input);

  /// Calls `before_run(run)` and `before_chunk()` as it goes.
  template <int Rows, class Storage>
  FOVEAL_INLINE void add(const std::byte* codes, auto before_run, auto before_chunk) const {
    Floats totals[Rows][Dot::kVectors];
    for_each_cell<Rows, Dot::kVectors>([&](int r, int v) { totals[r][v] = Floats{}; });
    const Input* next = inputs->values;
    const auto add_chunk = [&](auto& tile) {
      before_chunk();
      alignas(64) typename Dot::Weight chunk[Storage::kChunk];
      const auto* weights = Storage::read(codes, chunk);
      FOVEAL_UNROLL
      for (int first = 0; first < Storage::kChunk; first += kPanel * kDepth<Dot>, next += kDepth<Dot>) {
        tile.step([&](int v) { return weights + first + v * kLanes<Floats> * kDepth<Dot>; },
                  [&](int r) { return next + r * kRowStride; });
      }
      codes += kChunkBytes<Storage>;
    };
    for (int run = 0; run < runs; ++run) {
      before_run(run);
      multiply_run<Rows, Storage::kChunk / kPanel>(run, add_chunk, [&](int r, int v, Floats products) {
        in_memory<Rows>(totals[r][v]);
        totals[r][v] = Isa::fma(products, steps->steps[run][v], totals[r][v]);
        in_memory<Rows>(totals[r][v]);
      });
    }
    finish<Rows>(totals);
  }

  const InputBlock<Dot, Run, Span>* inputs;
  int runs;
  const Steps* steps;
  bool has_minimums;
  float* sums;

 private:
  /// A whole tile leaves its totals no registers, and GCC would choose badly what to spill.
  template <int Rows>
  static FOVEAL_INLINE void in_memory(auto& total) {
    if constexpr (2 * Rows > Dot::kRows) hide(total);
  }

  /// Gives the products to `take(row, vector, products)`. A chunk has the weights of `Depth` inputs.
  template <int Rows, int Depth>
  FOVEAL_INLINE void multiply_run(int run, auto add_chunk, auto take) const {
    using Sums = typename Dot::Sums;
    const auto each_cell = [](auto body) { for_each_cell<Rows, Dot::kVectors>(body); };
    Tile<Dot, Rows, Dot::kVectors> tile{};
    if constexpr (AddsInInt16<Dot>) {
      Sums earlier[Rows][Dot::kVectors];
      FOVEAL_UNROLL
      for (int part = 0; part < Run / Span; ++part) {
        const int span = run * (Run / Span) + part;
        each_cell([&](int r, int v) { tile.sums[r][v] = splat<Sums>(inputs[r].scales[span].offsets); });
        FOVEAL_UNROLL
        for (int done = 0; done < Span; done += Depth) add_chunk(tile);
        each_cell([&](int r, int v) {
          Sums sums = Dot::widen(tile.sums[r][v], splat<Sums>(inputs[r].scales[span].multipliers));
          if (part > 0) sums += earlier[r][v];
          if (part + 1 == Run / Span) return take(r, v, __builtin_convertvector(sums, Floats));
          earlier[r][v] = sums;
          in_memory<Rows>(earlier[r][v]);
        });
      }
    } else {
      if constexpr (kZeroPoint<typename Dot::Weight> != 0) {
        each_cell([&](int r, int v) { tile.sums[r][v] = Dot::start(inputs[r].offsets[run]); });
      }
      FOVEAL_ROLLED
      for (int done = 0; done < Run; done += Depth) add_chunk(tile);
      FOVEAL_UNROLL
      for (int r = 0; r < Rows; ++r) {
        const auto step = splat<Floats>(inputs[r].steps[run]);
        for_each_cell<1, Dot::kVectors>([&](int, int v) { take(r, v, tile.floats(r, v) * step); });
      }
    }
  }

  template <int Rows>
  FOVEAL_INLINE void finish(const Floats (&so_far)[Rows][Dot::kVectors]) const {
    Floats totals[Rows][Dot::kVectors];
    for_each_cell<Rows, Dot::kVectors>([&](int r, int v) { totals[r][v] = so_far[r][v]; });
    for (int run = 0; run < (has_minimums ? runs : 0); ++run) {
      for_each_cell<Rows, Dot::kVectors>([&](int r, int v) {
        totals[r][v] = Isa::fma(steps->minimums[run][v], splat<Floats>(inputs[r].totals[run]), totals[r][v]);
      });
    }
    for_each_cell<Rows, Dot::kVectors>([&](int r, int v) {
      float* sum = sums + r * kPanel + v * kLanes<Floats>;
      store(load<Floats>(sum) + totals[r][v] * inputs[r].shared_step(), sum);
    });
  }
};

/// Adds `rows` rows in even tiles, given unpacked weights. Meanwhile it asks for the `next_bytes` at `next`.
template <class Dot, int Run, int Span>
__attribute__((noinline, flatten)) void add_block_tiles(BlockProduct<Dot, Run, Span> block, int rows,
                                                        const std::byte* weights, const std::byte* next,
                                                        int next_bytes) {
  constexpr int kRuns = kSuperBlock / Run;
  int tiles = padded(rows, kBlockRows<Dot>) / kBlockRows<Dot>;
  const int share = padded(next_bytes / (tiles * block.runs) + 1, kCacheLine);
  const std::byte* end = next + next_bytes;
  for (; tiles > 0; --tiles) {
    const int count = rows / tiles;
    with_constant<kBlockRows<Dot>>(count, [&](auto own) {
      const auto ask_ahead = [&](int run) {
        if (next < end) prefetch(next, share);
        next += share;
        constexpr int kShareOfNextTile = padded(kBlockRows<Dot> * sizeof *block.inputs / kRuns, kCacheLine);
        const auto* ahead = reinterpret_cast<const std::byte*>(block.inputs + own) + run * kShareOfNextTile;
        for (int offset = 0; offset < kShareOfNextTile; offset += kCacheLine) __builtin_prefetch(ahead + offset);
      };
      block.template add<own, Plain<Dot>>(weights, ask_ahead, [] {});
    });
    block.inputs += count;
    block.sums += count * kColumns<Dot>;
    rows -= count;
  }
}

}  // namespace
}  // namespace foveal::cpu
