#pragma once

#include "backend/cpu/kernels.h"
#include "backend/cpu/kernels/storage.h"

namespace foveal::cpu {
namespace {

template <class Dot>
constexpr bool kRotated = sizeof(typename Dot::Weight) == 1;

/// Inputs that share a step.
template <class Dot>
constexpr int kGroup = kRotated<Dot> ? 2 * kInputUnit : 4 * kInputUnit;

/// How far ahead each of several streams is prefetched.
inline constexpr int kStreamLead = 2048;

template <class Storage>
constexpr int kChunkBytes = Storage::kChunk * Storage::kBits / 8;

/// Some rows of one group of inputs, which add their products with a panel's weights to `sums`.
template <class Dot>
struct GroupProduct {
  using Isa = typename Dot::Isa;
  using Floats = typename Isa::Floats;
  using Weight = typename Dot::Weight;
  static constexpr int kWidth = kLanes<Floats>;

  FOVEAL_INLINE GroupProduct from(std::ptrdiff_t row) const {
    return {inputs + row * kGroup<Dot>, scales + row, size, steps, sums + row * kColumns<Dot>};
  }

  /// Adds `Rows` rows from `row` on. With `Streams`, they are the only ones, and wait for memory.
  template <int Rows, class Storage, bool Streams = false>
  FOVEAL_INLINE void add(int row, const std::byte* stored) const {
    // As a copy, its pointers are not read again after each store.
    const GroupProduct rows = from(row);
    auto tile = rows.template start<Rows>();
    const auto* next = rows.inputs;
    const auto* end = next + size;
    do {
      if constexpr (Streams) {
        stream_ahead(stored, kChunkBytes<Storage>);
      } else {
        __builtin_prefetch(rows.inputs + Rows * (next - rows.inputs + kGroup<Dot>));  // The next tile's, line by line.
      }
      add_chunk<Storage>(tile, stored, next);
      next += Storage::kChunk / kColumns<Dot>;
      stored += kChunkBytes<Storage>;
    } while (next != end);
    for_each_cell<Rows, Dot::kVectors>([&](int r, int v) { rows.add_scaled(r, v, tile.floats(r, v)); });
  }

  /// Adds the only row's products with `kStreams` panels that lie `apart`, whose sums follow each other.
  template <class Storage>
  FOVEAL_INLINE void add_side_by_side(const std::byte* stored, std::ptrdiff_t apart) const {
    Tile<Dot, 1, Dot::kVectors> tiles[kStreams];
    for_each_cell<kStreams, 1>([&](int s, int /*v*/) { tiles[s] = start<1>(); });
    for (const auto* next = inputs; next != inputs + size; next += Storage::kChunk / kColumns<Dot>) {
      FOVEAL_UNROLL
      for (int s = 0; s < kStreams; ++s) {
        prefetch(stored + s * apart + kStreamLead, kChunkBytes<Storage>);
        add_chunk<Storage>(tiles[s], stored + s * apart, next);
      }
      stored += kChunkBytes<Storage>;
    }
    for_each_cell<kStreams, Dot::kVectors>([&](int s, int v) {
      const GroupProduct panel{inputs, scales, size, steps + s * apart / sizeof(float), sums + s * kColumns<Dot>};
      panel.add_scaled(0, v, tiles[s].floats(0, v));
    });
  }

  template <int Rows>
  FOVEAL_INLINE Tile<Dot, Rows, Dot::kVectors> start() const {
    Tile<Dot, Rows, Dot::kVectors> tile{};
    if constexpr (kZeroPoint<Weight> != 0) {
      for_each_cell<Rows, Dot::kVectors>(
          [&](int r, int v) { tile.sums[r][v] = splat<typename Dot::Sums>(scales[r].offset); });
    }
    return tile;
  }

  template <class Storage>
  static FOVEAL_INLINE void add_chunk(auto& tile, const std::byte* stored, const typename Dot::Input* next) {
    alignas(64) Weight chunk[Storage::kChunk];
    const Weight* weights = Storage::read(stored, chunk);
    FOVEAL_UNROLL
    for (int first = 0; first < Storage::kChunk; first += kColumns<Dot> * kDepth<Dot>, next += kDepth<Dot>) {
      tile.step([&](int v) { return weights + first + v * kWidth * kDepth<Dot>; },
                [&](int r) { return next + r * kGroup<Dot>; });
    }
  }

  FOVEAL_INLINE void add_scaled(int row, int vector, Floats products) const {
    float* sum = sums + row * kColumns<Dot> + vector * kWidth;
    store(Isa::fma(products, load<Floats>(steps + vector * kWidth) * scales[row].step, load<Floats>(sum)), sum);
  }

  const typename Dot::Input* inputs;
  const GroupScale* scales;
  int size;
  const float* steps;  ///< Of the weights, one for each column.
  float* sums;
};

/// Adds `rows` rows, a tile at a time. Each tile first asks for its share of the `next_bytes` at `next`.
template <class Dot>
__attribute__((noinline, flatten)) void add_tiles(const GroupProduct<Dot> group, int rows, const std::byte* weights,
                                                  const std::byte* next, int next_bytes) {
  const int share = padded(next_bytes * Dot::kRows / padded(rows, Dot::kRows), kCacheLine);
  int row = 0;
  if constexpr (requires { typename Dot::Wide; }) row = Dot::Wide::add(group, rows, weights, next, next_bytes);
  for (; row < rows; row += Dot::kRows) {
    prefetch(next + row / Dot::kRows * share, share);
    with_constant<Dot::kRows>(rows - row, [&](auto count) { group.template add<count, Plain<Dot>>(row, weights); });
  }
}

}  // namespace
}  // namespace foveal::cpu
