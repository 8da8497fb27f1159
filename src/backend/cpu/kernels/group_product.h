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

/// From one row's group of inputs to the next row's. The scales of a group's runs follow its values.
template <class Dot>
constexpr int kGroupStride = kGroup<Dot> + (AddsInInt16<Dot> ? kGroup<Dot> / kRun * int{sizeof(RunScale)} : 0);

template <class Dot>
FOVEAL_INLINE RunScale* run_scales_of(const typename Dot::Input* group) {
  return reinterpret_cast<RunScale*>(const_cast<typename Dot::Input*>(group) + kGroup<Dot>);
}

/// Quantises a group of inputs for weights in this storage.
template <class Dot, class Storage>
FOVEAL_INLINE GroupScale quantize_inputs(const float* values, int size, typename Dot::Input* group) {
  using Isa = typename Dot::Isa;
  if constexpr (AddsInInt16<Dot>) {
    return {
        quantize_runs<Isa, kGroup<Dot> / kRun>(values, size, Storage::kLongestHalf, group, run_scales_of<Dot>(group))};
  } else {
    const auto [step, total] = quantize<Isa>(values, size, group);
    return {step, -kZeroPoint<typename Dot::Weight> * total};
  }
}

/// How far ahead each of several streams is prefetched.
inline constexpr int kStreamLead = 2048;

/// Zen 4 needs that help, but Zen 3, which lacks VNNI, reads several streams faster without it.
template <class Dot>
FOVEAL_INLINE void prefetch_stream(const std::byte* now, int bytes) {
  if constexpr (!AddsInInt16<Dot>) prefetch(now + kStreamLead, bytes);
}

template <class Storage>
constexpr int kChunkBytes = Storage::kChunk * Storage::kBits / 8;

template <class Dot, class Storage>
constexpr int kGroupChunks = kGroup<Dot> * kColumns<Dot> / Storage::kChunk;

/// Some rows of one group of inputs, which add their products with a panel's weights to `sums`.
template <class Dot>
struct GroupProduct {
  using Isa = typename Dot::Isa;
  using Floats = typename Isa::Floats;
  using Weight = typename Dot::Weight;
  using Input = typename Dot::Input;
  using Sums = typename Dot::Sums;
  static constexpr int kWidth = kLanes<Floats>;

  FOVEAL_INLINE GroupProduct from(std::ptrdiff_t row) const {
    return {inputs + row * kGroupStride<Dot>, scales + row, size, steps, sums + row * kColumns<Dot>};
  }

  /// Adds `Rows` rows from `row` on. With `Streams`, they are the only ones, and wait for memory.
  template <int Rows, class Storage, bool Streams = false>
  FOVEAL_INLINE void add(int row, const std::byte* stored) const {
    // As a copy, its pointers are not read again after each store.
    const GroupProduct rows = from(row);
    rows.template multiply<Rows, 1, Storage>(
        stored, 0,
        [&](const std::byte* chunk, std::ptrdiff_t done) {
          if constexpr (Streams) {
            stream_ahead(chunk, kChunkBytes<Storage>);
          } else {
            // The next tile's, line by line.
            __builtin_prefetch(rows.inputs + Rows * kGroupStride<Dot> +
                               done * (Rows * kGroupStride<Dot> / kGroupChunks<Dot, Storage>));
          }
        },
        [&](int /*panel*/, int r, int v, Floats products) { rows.add_scaled(r, v, products); });
  }

  /// The same for one of a few tiles that wait for memory together. Each calls `stream_ahead` for its own `part` of the
  /// stored weights, `step` bytes at a time while it computes, so that the memory is never idle.
  template <int Rows>
  FOVEAL_INLINE void add_in_turn(int row, const std::byte* weights, const std::byte* part, int step) const {
    const GroupProduct rows = from(row);
    const std::byte* asked = part - reinterpret_cast<std::uintptr_t>(part) % (2 * kCacheLine);
    rows.template multiply<Rows, 1, Plain<Dot>>(
        weights, 0,
        [&](const std::byte* /*chunk*/, std::ptrdiff_t /*done*/) {
          for (part += step; asked < part; asked += 2 * kCacheLine) stream_ahead(asked, 2 * kCacheLine);
        },
        [&](int /*panel*/, int r, int v, Floats products) { rows.add_scaled(r, v, products); });
  }

  /// Adds the only row's products with `kStreams` panels that lie `apart`, whose sums follow each other.
  template <class Storage>
  FOVEAL_INLINE void add_side_by_side(const std::byte* stored, std::ptrdiff_t apart) const {
    multiply<1, kStreams, Storage>(
        stored, apart,
        [](const std::byte* chunk, std::ptrdiff_t /*done*/) { prefetch_stream<Dot>(chunk, kChunkBytes<Storage>); },
        [&](int s, int /*r*/, int v, Floats products) {
          const GroupProduct panel{inputs, scales, size, steps + s * apart / sizeof(float), sums + s * kColumns<Dot>};
          panel.add_scaled(0, v, products);
        });
  }

  /// Multiplies the first `Rows` rows with `Panels` panels that lie `apart`. It calls `before(weights, chunks done)`
  /// for each chunk, and gives the integer products to `take(panel, row, vector, products)`.
  template <int Rows, int Panels, class Storage>
  FOVEAL_INLINE void multiply(const std::byte* stored, std::ptrdiff_t apart, auto before, auto take) const {
    constexpr int kChunkInputs = Storage::kChunk / kColumns<Dot>;
    const Input* next = inputs;
    std::ptrdiff_t done = 0;
    const Input* end = inputs + size;
    const auto add_chunks = [&](auto& tiles) {
      FOVEAL_UNROLL
      for (int p = 0; p < Panels; ++p) {
        before(stored + p * apart, done);
        add_chunk<Storage>(tiles[p], stored + p * apart, next);
      }
      ++done;
      next += kChunkInputs;
      stored += kChunkBytes<Storage>;
    };

    if constexpr (AddsInInt16<Dot>) {
      Sums totals[Panels][Rows][Dot::kVectors];
      for_each_cell<Panels, Rows, Dot::kVectors>([&](int p, int r, int v) { Dot::clear(totals[p][r][v]); });
      const RunScale* run = run_scales_of<Dot>(inputs);
      constexpr int kRunStride = kGroupStride<Dot> / int{sizeof(RunScale)};
      do {
        Tile<Dot, Rows, Dot::kVectors> tiles[Panels];
        for_each_cell<Panels, Rows, Dot::kVectors>(
            [&](int p, int r, int v) { tiles[p].sums[r][v] = splat<Sums>(run[r * kRunStride].offsets); });
        FOVEAL_UNROLL
        for (int i = 0; i < kRun; i += kChunkInputs) add_chunks(tiles);
        for_each_cell<Panels, Rows, Dot::kVectors>([&](int p, int r, int v) {
          Dot::add_to(totals[p][r][v], Dot::widen(tiles[p].sums[r][v], splat<Sums>(run[r * kRunStride].multipliers)));
        });
        ++run;
      } while (next != end);
      for_each_cell<Panels, Rows, Dot::kVectors>(
          [&](int p, int r, int v) { take(p, r, v, __builtin_convertvector(totals[p][r][v], Floats)); });
    } else {
      Tile<Dot, Rows, Dot::kVectors> tiles[Panels];
      FOVEAL_UNROLL
      for (int p = 0; p < Panels; ++p) tiles[p] = start<Rows>();
      do {
        add_chunks(tiles);
      } while (next != end);
      for_each_cell<Panels, Rows, Dot::kVectors>([&](int p, int r, int v) { take(p, r, v, tiles[p].floats(r, v)); });
    }
  }

  template <int Rows>
  FOVEAL_INLINE Tile<Dot, Rows, Dot::kVectors> start() const {
    Tile<Dot, Rows, Dot::kVectors> tile{};
    if constexpr (kZeroPoint<Weight> != 0) {
      for_each_cell<Rows, Dot::kVectors>([&](int r, int v) { tile.sums[r][v] = Dot::start(scales[r].offset); });
    }
    return tile;
  }

  template <class Storage>
  static FOVEAL_INLINE void add_chunk(auto& tile, const std::byte* stored, const Input* next) {
    alignas(64) Weight chunk[Storage::kChunk];
    const Weight* weights = Storage::read(stored, chunk);
    FOVEAL_UNROLL
    for (int first = 0; first < Storage::kChunk; first += kColumns<Dot> * kDepth<Dot>, next += kDepth<Dot>) {
      tile.step([&](int v) { return weights + first + v * kWidth * kDepth<Dot>; },
                [&](int r) { return next + r * kGroupStride<Dot>; });
    }
  }

  FOVEAL_INLINE Floats steps_of(int row, int vector) const {
    return load<Floats>(steps + vector * kWidth) * scales[row].step;
  }

  FOVEAL_INLINE void add_scaled(int row, int vector, Floats products) const {
    float* sum = sums + row * kColumns<Dot> + vector * kWidth;
    store(Isa::fma(products, steps_of(row, vector), load<Floats>(sum)), sum);
  }

  const Input* inputs;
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

/// Up to so many rows, as in decoding with guesses, take longer to read the weights than to multiply them.
/// AMX takes over from 16.
template <class Dot>
constexpr int kFewRows = requires { typename Dot::Wide; } ? 15 : 16;

/// Adds a few rows in even tiles. The weights came from the `stored_bytes` at `stored`.
template <class Dot>
__attribute__((noinline, flatten)) void add_few_tiles(const GroupProduct<Dot> group, int rows, const std::byte* weights,
                                                      const std::byte* stored, int stored_bytes) {
  const int tiles = padded(rows, Dot::kRows) / Dot::kRows;
  const int chunks = group.size * kColumns<Dot> / Plain<Dot>::kChunk;
  const int step = stored_bytes / (tiles * chunks) + 1;
  for (int row = 0, tile = 0; tile < tiles; ++tile) {
    const int count = (rows - row) / (tiles - tile);
    with_constant<Dot::kRows>(
        count, [&](auto own) { group.template add_in_turn<own>(row, weights, stored + tile * chunks * step, step); });
    row += count;
  }
}

}  // namespace
}  // namespace foveal::cpu
