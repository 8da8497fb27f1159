#pragma once

#include "backend/cpu/kernels.h"
#include "backend/cpu/kernels/norm.h"
#include "backend/cpu/kernels/quantize.h"
#include "backend/cpu/kernels/tile.h"

namespace foveal::cpu {
namespace {

/// Attention with both products in int16. Keys and values have one step for each token. The logarithm of a value's
/// step is added to its score, so the exponentials that weigh the integer values come out with that step folded in.
template <class Dot>
class Attention {
 public:
  static constexpr AttentionKernels kernels() {
    return {Dot::kRows, norm_rope<Isa>, store_token, quantize_query, attend, merge};
  }

 private:
  using Isa = typename Dot::Isa;
  using Floats = typename Isa::Floats;
  using Ints = typename Isa::Ints;
  using Input = typename Dot::Input;

  static constexpr int kWidth = kLanes<Floats>;
  static constexpr int kStep = kDepth<Dot>;
  /// The int32 range is shared between the largest value and the sum of a segment's weights.
  static constexpr float kLargestValue = 8191;
  static constexpr float kLargestWeightSum = 261000;
  static constexpr float kHidden = -1e30F;

  using Scores = float[kSegmentTokens];
  using Weights = Input[kSegmentTokens];

  static const TileScales& scales_of(const std::byte* tile) { return *reinterpret_cast<const TileScales*>(tile); }
  static const std::int16_t* keys_of(const std::byte* tile) {
    return reinterpret_cast<const std::int16_t*>(tile + sizeof(TileScales));
  }
  static const std::int16_t* values_of(const std::byte* tile, int padded_size) {
    return keys_of(tile) + kTileTokens * padded_size;
  }

  template <class T>
  static FOVEAL_INLINE float quantize_head(const float* head, int size, T* out, float largest = kLargest<T>) {
    alignas(64) float values[kMaxPaddedHead];
    const int padded_size = padded(size, kHeadUnit);
    for (int i = 0; i < padded_size; i += kWidth) store(load_first<Floats>(head + i, size - i), values + i);
    return quantize<Isa>(values, padded_size, out, largest).step;
  }

  static void store_token(const float* key, const float* value, int head_size, std::byte* tile, int token) {
    const int padded_size = padded(head_size, kHeadUnit);
    auto& scales = *reinterpret_cast<TileScales*>(tile);
    alignas(64) std::int16_t integers[kMaxPaddedHead];

    scales.key_step[token] = quantize_head(key, head_size, integers);
    auto* keys = const_cast<std::int16_t*>(keys_of(tile)) + token * kStep;
    for (int i = 0; i < head_size; i += kStep) __builtin_memcpy(keys + i * kTileTokens, integers + i, 2 * kStep);

    const float step = quantize_head(value, head_size, integers, kLargestValue);
    const float nonzero_step = step < 1e-12F ? 1e-12F : step;
    scales.value_log_step[token] = __builtin_log2f(nonzero_step);
    scales.value_inverse_step[token] = 1 / nonzero_step;
    auto* values = const_cast<std::int16_t*>(values_of(tile, padded_size));
    values += token / kStep * kStep * padded_size + token % kStep;
    for (int i = 0; i < padded_size; ++i) values[i * kStep] = integers[i];
  }

  static void quantize_query(const float* values, int head_size, Query& out) {
    const float step = quantize_head(values, head_size, reinterpret_cast<Input*>(out.values));
    out.step = step * kLog2E / __builtin_sqrtf(head_size);
  }

  /// Reading goes in stretches of this many channels of a tile's keys or values.
  static constexpr int kStretch = 8;
  static constexpr int kStretchBytes = kStretch * kTileTokens * sizeof(std::int16_t);
  static_assert(kStretchBytes == kStreams * kCacheLine);

  /// For each stretch of a segment that is read, this asks for as much of what will be read later, in several streams.
  /// `offset` is where that starts in each of the `tiles`.
  class Lookahead {
   public:
    Lookahead() = default;
    Lookahead(const std::byte* const* tiles, int tile, int offset, int padded_size) {
      constexpr int kTilesPerStream = kSegmentTokens / kTileTokens / kStreams;
      offset += tile % kStreams * (padded_size / kStretch) * kCacheLine;
      for (int s = 0; s < kStreams; ++s) starts_[s] = tiles[s * kTilesPerStream + tile / kStreams] + offset;
    }

    FOVEAL_INLINE void ask(int channel) const {
      FOVEAL_UNROLL
      for (const std::byte* start : starts_) prefetch(start + channel * (kCacheLine / kStretch), kCacheLine);
    }

   private:
    const std::byte* starts_[kStreams];
  };

  /// With `Streams`, these rows wait for memory. So it asks for the values meanwhile.
  template <int Rows, bool Streams>
  static void score(const Segment& segment, const Query* queries, int tokens, Scores* __restrict scores) {
    constexpr int kTiles = padded(Dot::kVectors * kWidth, kTileTokens) / kTileTokens;
    const int head_size = segment.head_size;
    const int padded_size = padded(head_size, kHeadUnit);
    for (int first = 0; first < tokens; first += Dot::kVectors * kWidth) {
      const auto tile_at = [&](int v) { return segment.tiles[first / kTileTokens + v * kWidth / kTileTokens]; };
      const auto token_at = [&](int v) {
        return (Dot::kVectors * kWidth < kTileTokens ? first % kTileTokens : 0) + v * kWidth % kTileTokens;
      };
      Lookahead values[kTiles];
      if constexpr (Streams) {
        const int offset = sizeof(TileScales) + kTileTokens * padded_size * sizeof(std::int16_t);
        for (int t = 0; t < kTiles; ++t) values[t] = {segment.tiles, first / kTileTokens + t, offset, padded_size};
      }
      Tile<Dot, Rows, Dot::kVectors> tile{};
      std::ptrdiff_t i = 0;
      do {
        if constexpr (Streams) {
          FOVEAL_UNROLL
          for (const Lookahead& ahead : values) ahead.ask(i);
        }
        // Queries end in zeros, so a whole stretch may be taken.
        FOVEAL_UNROLL
        for (int step = 0; step < (Streams ? kStretch : kStep); step += kStep, i += kStep) {
          tile.step([&](int v) { return keys_of(tile_at(v)) + i * kTileTokens + token_at(v) * kStep; },
                    [&](int r) { return reinterpret_cast<const Input*>(queries[r].values) + i; });
        }
      } while (i < head_size);
      for_each_cell<Rows, Dot::kVectors>([&](int r, int v) {
        const TileScales& scales = scales_of(tile_at(v));
        const Floats steps = load<Floats>(scales.key_step + token_at(v)) * queries[r].step;
        store(Isa::fma(tile.floats(r, v), steps, load<Floats>(scales.value_log_step + token_at(v))),
              scores[r] + first + v * kWidth);
      });
    }
  }

  /// Turns scores into integer weights, and gives each row's peak, total and step. Hidden tokens add exact zeros, so
  /// a row's result is the same however far the other rows see.
  template <int Rows, bool Masked>
  static void weigh(const Segment& segment, const Query* queries, int tokens, Scores* scores, Weights* weights,
                    Attended* shares, float* steps) {
    const auto unless_hidden = [&](Floats x, int r, int token, float otherwise) {
      if constexpr (!Masked) return x;
      const int shown = queries[r].visible - segment.first_token - token;
      return lane_numbers<Ints>() < shown ? x : splat<Floats>(otherwise);
    };
    const auto for_each = [&](auto body) {
      for (int token = 0; token < tokens; token += kWidth) {
        FOVEAL_UNROLL
        for (int r = 0; r < Rows; ++r) body(r, token);
      }
    };

    Floats peaks[Rows];
    for (Floats& peak : peaks) peak = splat<Floats>(kHidden);
    for_each([&](int r, int token) {
      peaks[r] = Isa::max(peaks[r], unless_hidden(load<Floats>(scores[r] + token), r, token, kHidden));
    });
    for (Floats& peak : peaks) peak = splat<Floats>(max_of_lanes<Isa>(peak));

    Floats sums[Rows] = {};
    Floats totals[Rows] = {};
    for_each([&](int r, int token) {
      const float* inverse_steps =
          scales_of(segment.tiles[token / kTileTokens]).value_inverse_step + token % kTileTokens;
      const Floats weight = unless_hidden(exp2<Isa>(load<Floats>(scores[r] + token) - peaks[r]), r, token, 0);
      store(weight, scores[r] + token);
      sums[r] += weight;
      totals[r] = Isa::fma(weight, unless_hidden(load<Floats>(inverse_steps), r, token, 0), totals[r]);
    });

    float factors[Rows];
    for (int r = 0; r < Rows; ++r) {
      const float for_sum = sum_of_lanes(sums[r]) * (1 / kLargestWeightSum);
      steps[r] = for_sum > 1 / 32767.0F ? for_sum : 1 / 32767.0F;
      factors[r] = 1 / steps[r];
      shares[r].peak = peaks[r][0];
      shares[r].total = sum_of_lanes(totals[r]);
    }
    for_each([&](int r, int token) { store_scaled(load<Floats>(scores[r] + token), factors[r], weights[r] + token); });
  }

  template <int Rows, int Vectors>
  static void sum_values(const Segment& segment, const Weights* weights, const float* steps, int tokens, int column,
                         Attended* shares) {
    const int padded_size = padded(segment.head_size, kHeadUnit);
    Tile<Dot, Rows, Vectors> tile{};
    int token = 0;
    do {
      const std::int16_t* values = values_of(segment.tiles[token / kTileTokens], padded_size) + column * kStep;
      const Input* inputs = weights[0] + token;
      _Pragma("GCC unroll 1") for (int i = 0; i < kTileTokens; i += kStep, values += padded_size * kStep) {
        tile.step([&](int v) { return values + v * kWidth * kStep; },
                  [&](int r) { return inputs + r * kSegmentTokens + i; });
      }
      token += kTileTokens;
    } while (token < tokens);
    for_each_cell<Rows, Vectors>(
        [&](int r, int v) { store(tile.floats(r, v) * steps[r], shares[r].sums + column + v * kWidth); });
  }

  /// Gives the same sums for rows that wait for memory. It reads the tiles in order, and asks for the next task's keys.
  template <int Rows>
  static void stream_values(const Segment& segment, const Weights* weights, const float* steps, int tokens,
                            Attended* shares) {
    constexpr int kVectors = kHeadUnit / kWidth;
    const int padded_size = padded(segment.head_size, kHeadUnit);
    Tile<Dot, Rows, kVectors> sums[kMaxPaddedHead / kHeadUnit];
    for (int unit = 0; unit < padded_size / kHeadUnit; ++unit) sums[unit] = {};
    for (int token = 0; token < tokens; token += kTileTokens) {
      const std::int16_t* values = values_of(segment.tiles[token / kTileTokens], padded_size);
      const Lookahead keys(segment.next_tiles, token / kTileTokens, sizeof(TileScales), padded_size);
      prefetch(segment.next_tiles[token / kTileTokens], sizeof(TileScales));
      for (int column = 0; column < padded_size; column += kHeadUnit) {
        Tile<Dot, Rows, kVectors> tile = sums[column / kHeadUnit];
        FOVEAL_UNROLL
        for (int i = 0; i < kTileTokens; i += kStep) {
          if (i % kStretch == 0) keys.ask(column + i);
          tile.step([&](int v) { return values + i * padded_size + (column + v * kWidth) * kStep; },
                    [&](int r) { return weights[r] + token + i; });
        }
        sums[column / kHeadUnit] = tile;
      }
    }
    for (int column = 0; column < padded_size; column += kHeadUnit) {
      for_each_cell<Rows, kVectors>([&](int r, int v) {
        store(sums[column / kHeadUnit].floats(r, v) * steps[r], shares[r].sums + column + v * kWidth);
      });
    }
  }

  template <int Rows>
  static void attend_rows(const Segment& segment, const Query* queries, bool asks_for_values, bool asks_for_keys,
                          Attended* states) {
    // Later queries see at least as far as earlier ones.
    const int shown = smaller(queries[Rows - 1].visible - segment.first_token, kSegmentTokens);
    if (shown <= 0) return;
    const int tokens = padded(shown, kTileTokens);
    alignas(64) Scores scores[Rows];
    alignas(64) Weights weights[Rows];
    Attended shares[Rows];
    float steps[Rows];

    (asks_for_values ? score<Rows, true> : score<Rows, false>)(segment, queries, tokens, scores);
    if (queries[0].visible - segment.first_token < tokens) {
      weigh<Rows, true>(segment, queries, tokens, scores, weights, shares, steps);
    } else {
      weigh<Rows, false>(segment, queries, tokens, scores, weights, shares, steps);
    }
    const int vectors = (segment.head_size + kWidth - 1) / kWidth;
    if (asks_for_keys) stream_values<Rows>(segment, weights, steps, tokens, shares);
    for (int done = 0; !asks_for_keys && done < vectors;) {
      const int count = vectors_in_next_tile(vectors - done, Dot::kVectors);
      with_constant<Dot::kVectors>(
          count, [&](auto width) { sum_values<Rows, width>(segment, weights, steps, tokens, done * kWidth, shares); });
      done += count;
    }
    for (int r = 0; r < Rows; ++r) merge(shares[r], segment.head_size, states[r]);
  }

  /// Of a few tiles, the first asks for this segment's values, and the last for the next one's keys.
  static void attend(const Segment& segment, const Query* queries, int count, Attended* states) {
    const bool streams = segment.streams || count <= Dot::kRows;
    for (int row = 0; row < count; row += Dot::kRows) {
      with_constant<Dot::kRows>(count - row, [&](auto rows) {
        attend_rows<rows>(segment, queries + row, streams && row == 0, streams && row + rows == count, states + row);
      });
    }
  }

  static void merge(const Attended& later, int head_size, Attended& state) {
    const float peak = later.peak > state.peak ? later.peak : state.peak;
    const Floats kept = exp2<Isa>(splat<Floats>(state.peak - peak));
    const Floats added = exp2<Isa>(splat<Floats>(later.peak - peak));
    for (int i = 0; i < head_size; i += kWidth) {
      store(Isa::fma(load<Floats>(later.sums + i), added, load<Floats>(state.sums + i) * kept), state.sums + i);
    }
    state.total = later.total * added[0] + state.total * kept[0];
    state.peak = peak;
  }
};

}  // namespace
}  // namespace foveal::cpu
