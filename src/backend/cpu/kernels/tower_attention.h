#pragma once

#include "backend/cpu/kernels.h"
#include "backend/cpu/kernels/runs.h"

namespace foveal::cpu {
namespace {

/// Attention without a mask, with both products in bytes. As in SageAttention (arXiv 2410.02367), keys lose their mean
/// first, since a few channels are large in all of them. Here each segment has its own mean, and so have its values.
/// Weights that round to zero then count as if they had met the mean value.
template <class KeyDot, class ValueDot>
class TowerAttention {
 public:
  static constexpr TowerAttentionKernels kernels() { return {kRows, pack_keys, pack_values, quantize_query, attend}; }

 private:
  using Isa = typename KeyDot::Isa;
  using Floats = typename Isa::Floats;
  using Ints = typename Isa::Ints;
  using Key = typename KeyDot::Weight;
  using QueryValue = typename KeyDot::Input;
  using Value = typename ValueDot::Weight;
  using Weight = typename ValueDot::Input;

  static constexpr int kWidth = kLanes<Floats>;
  static constexpr bool kIsWide = requires { typename KeyDot::Wide; };
  static constexpr int kRows = kIsWide ? 16 : KeyDot::kRows;
  /// Tokens are taken in whole multiples of this, which every tile's width divides.
  static constexpr int kTokenUnit = 64;
  static constexpr float kLargestWeight = std::is_unsigned_v<Weight> ? 255 : 127;
  static constexpr bool kPacksBytes = requires { &Isa::to_bytes; };
  static constexpr float kHidden = -1e30F;
  static_assert(sizeof(Key) == 1 && sizeof(Value) == 1);

  static TowerScales& scales_of(const TowerSegment& segment) { return *reinterpret_cast<TowerScales*>(segment.start); }
  static Key* keys_of(const TowerSegment& segment) { return reinterpret_cast<Key*>(&scales_of(segment) + 1); }
  static Value* values_of(const TowerSegment& segment) {
    return reinterpret_cast<Value*>(keys_of(segment) + kSegmentTokens * padded(segment.head_size, kHeadUnit));
  }

  /// Both operands lie as [vector of columns][step][column][depth].
  template <class Dot>
  static constexpr int place_of(int column, int input, int inputs) {
    return (column / kWidth * inputs + input / kDepth<Dot> * kDepth<Dot>)*kWidth + column % kWidth * kDepth<Dot> +
           input % kDepth<Dot>;
  }

  /// Packing four vectors of weights into one of bytes shuffles them. The values are shuffled to match.
  static constexpr int token_at(int place) {
    if constexpr (!kPacksBytes) return place;
    const int within = place % (4 * kWidth);
    return place - within + within % 16 / 4 * kWidth + within / 16 * 4 + within % 4;
  }

  /// Sums in 16 bits take a whole head as one run. Then neither operand's half may be longer than the root of 32,767.
  template <class T>
  static FOVEAL_INLINE Quantized quantize_head(const float* values, int size, T* out) {
    float least_step = 0;
    if constexpr (AddsInInt16<KeyDot>) {
      Floats squares{};
      Floats pairs{};
      for (int i = 0; i < size; i += kWidth) {
        const auto x = load<Floats>(values + i);
        squares = Isa::fma(x, x, squares);
        if constexpr (std::is_signed_v<T>) pairs = Isa::max(pairs, magnitude<Isa>(x + swap_lanes<1>(x)));
      }
      squares = over_halves(squares, [](Floats a, Floats b) { return a + b; });
      const float longest = 181 - __builtin_sqrtf(static_cast<float>(size) / 8);
      least_step = max_of_lanes<Isa>(Isa::max(Isa::sqrt(squares) * (1 / longest), pairs * (1 / 127.0F)));
    }
    return quantize<Isa>(values, size, out, 127, least_step);
  }

  static void subtract_mean(float* rows, int tokens, int size, float* mean) {
    for (int i = 0; i < size; i += kWidth) {
      Floats sums{};
      for (int token = 0; token < tokens; ++token) sums += load<Floats>(rows + token * size + i);
      sums /= static_cast<float>(tokens);
      store(sums, mean + i);
      for (int token = 0; token < tokens; ++token)
        store(load<Floats>(rows + token * size + i) - sums, rows + token * size + i);
    }
  }

  static void pack_keys(float* keys, const TowerSegment& segment) {
    const int size = padded(segment.head_size, kHeadUnit);
    subtract_mean(keys, segment.tokens, size, scales_of(segment).key_mean);
    for (int token = 0; token < padded(segment.tokens, kTokenUnit); ++token) {
      alignas(64) Key codes[kMaxPaddedHead];
      scales_of(segment).key_step[token] = quantize_head(keys + token * size, size, codes).step;
      for (int i = 0; i < size; i += kDepth<KeyDot>) {
        __builtin_memcpy(keys_of(segment) + place_of<KeyDot>(token, i, size), codes + i, kDepth<KeyDot>);
      }
    }
  }

  /// Each channel has a step.
  static void pack_values(float* values, const TowerSegment& segment) {
    const int size = padded(segment.head_size, kHeadUnit);
    subtract_mean(values, segment.tokens, size, scales_of(segment).value_mean);
    const int places = padded(segment.tokens, kTokenUnit);
    for (int i = 0; i < size; i += kWidth) {
      const auto value_at = [&](int place) { return load<Floats>(values + token_at(place) * size + i); };
      Floats peaks = splat<Floats>(1e-20F);
      for (int place = 0; place < places; place += 2) {
        peaks = Isa::max(peaks, Isa::max(magnitude<Isa>(value_at(place)), magnitude<Isa>(value_at(place + 1))));
        if constexpr (SaturatesPairs<ValueDot>)
          peaks = Isa::max(peaks, magnitude<Isa>(value_at(place) + value_at(place + 1)));
      }
      store(peaks * (1 / 127.0F), scales_of(segment).value_step + i);
      const Floats factors = 127.0F / peaks;
      constexpr int kTogether = smaller(kDepth<ValueDot>, 4);
      for (int place = 0; place < places; place += kTogether) {
        Vector<std::uint32_t, kWidth> bytes{};
        for_each_cell<1, kTogether>([&](int, int next) {
          bytes |= (bits_as<decltype(bytes)>(value_at(place + next) * factors + kRounder) & 0xFF) << 8 * next;
        });
        Value* out = values_of(segment) + place_of<ValueDot>(i, place, kSegmentTokens);
        if constexpr (kDepth<ValueDot> == 4) {
          store(bytes, out);
        } else {
          for (int lane = 0; lane < kWidth; ++lane) {
            const std::uint32_t own = bytes[lane];
            __builtin_memcpy(out + lane * kDepth<ValueDot>, &own, kTogether);
          }
        }
      }
    }
  }

  static void quantize_query(const float* values, int head_size, TowerQuery& out) {
    const int size = padded(head_size, kIsWide ? kTokenUnit : kHeadUnit);
    const float scale = kLog2E / __builtin_sqrtf(head_size);
    for (int i = 0; i < size; i += kWidth) store(load_first<Floats>(values + i, head_size - i) * scale, out.exact + i);
    auto* codes = reinterpret_cast<QueryValue*>(out.values);
    const auto [step, total] = quantize_head(out.exact, size, codes);
    out.scale = {step, -kZeroPoint<Key> * total};
    if constexpr (AddsInInt16<KeyDot>) {
      int first_half = 0;
      for (int i = 0; i < size; i += 4) first_half += codes[i] + codes[i + 1];
      out.scale.offset = join_halves(-kZeroPoint<Key> * first_half, -kZeroPoint<Key> * (total - first_half));
    }
  }

  /// Multiplies `kRows` rows, which lie `Stride` apart, with `Vectors` vectors of columns, which lie `apart`.
  /// `start(row)` is where a row's sums start, and `take(row, vector, products)` gets the results.
  template <class Dot, int Vectors, int Stride>
  static FOVEAL_INLINE void multiply(const typename Dot::Input* inputs, const typename Dot::Weight* weights, int apart,
                                     int depth, auto start, auto take) {
    if constexpr (kIsWide) {
      Ints products[kRows][4];
      Dot::Wide::template multiply<Vectors>(inputs, Stride, weights, sizeof(Ints), apart, depth, products);
      for (int r = 0; r < kRows; ++r) {
        for (int v = 0; v < Vectors; ++v) take(r, v, __builtin_convertvector(products[r][v] + start(r), Floats));
      }
    } else {
      Tile<Dot, kRows, Vectors> tile{};
      if constexpr (requires { Dot::start(0); }) {
        for_each_cell<kRows, Vectors>([&](int r, int v) { tile.sums[r][v] = Dot::start(start(r)); });
      }
      const auto* end = inputs + depth;
      _Pragma("GCC unroll 1") do {
        FOVEAL_UNROLL
        for (int i = 0; i < 8; i += kDepth<Dot>) {
          tile.step([&](int v) { return weights + v * apart + i * kWidth; },
                    [&](int r) { return inputs + r * Stride + i; });
        }
        inputs += 8;
        weights += 8 * kWidth;
      }
      while (inputs != end);
      for_each_cell<kRows, Vectors>([&](int r, int v) {
        if constexpr (AddsInInt16<Dot>) tile.sums[r][v] = Dot::widen(tile.sums[r][v], splat<Ints>(0x10001));
        take(r, v, tile.floats(r, v));
      });
    }
  }

  /// The scores still lack the query's step and the mean's share.
  static __attribute__((noinline, flatten)) void score(const TowerSegment& segment, const TowerQuery* queries,
                                                       float (*__restrict scores)[kSegmentTokens]) {
    constexpr int kVectors = KeyDot::kVectors;
    const int size = padded(segment.head_size, kHeadUnit);
    const int depth = padded(segment.head_size, 8);
    const int tokens = segment.tokens;
    const Key* keys = keys_of(segment);
    const float* steps = scales_of(segment).key_step;
    for (int first = 0; first < tokens; first += kVectors * kWidth) {
      multiply<KeyDot, kVectors, sizeof(TowerQuery) / sizeof(QueryValue)>(
          reinterpret_cast<const QueryValue*>(queries->values), keys + first * size, kWidth * size, depth,
          [&](int r) -> const std::int32_t& { return queries[r].scale.offset; },
          [&](int r, int v, Floats products) {
            store(products * load<Floats>(steps + first + v * kWidth), scores[r] + first + v * kWidth);
          });
    }
  }

  static FOVEAL_INLINE float highest(float* scores, int tokens) {
    const int places = padded(tokens, kTokenUnit);
    for (int token = tokens; token < places; ++token) scores[token] = kHidden;
    Floats peaks[4];
    for_each_cell<1, 4>([&](int, int v) { peaks[v] = load<Floats>(scores + v * kWidth); });
    for (int first = 4 * kWidth; first < places; first += 4 * kWidth) {
      for_each_cell<1, 4>(
          [&](int, int v) { peaks[v] = Isa::max(peaks[v], load<Floats>(scores + first + v * kWidth)); });
    }
    return max_of_lanes<Isa>(Isa::max(Isa::max(peaks[0], peaks[1]), Isa::max(peaks[2], peaks[3])));
  }

  static FOVEAL_INLINE void store_weights(const Floats (&exact)[4], Weight* weights) {
    if constexpr (kPacksBytes) {
      store(Isa::to_bytes(exact), weights);
    } else {
      for_each_cell<1, 4>([&](int, int v) {
        if constexpr (sizeof(Weight) == 1) {
          store(narrow<Weight>(bits_as<Ints>(exact[v] + kRounder)), weights + v * kWidth);
        } else {
          store(exact[v], weights + v * kWidth);
        }
      });
    }
  }

  /// Turns one row's scores into weights, and gives the sum that they had before rounding.
  static FOVEAL_INLINE float weigh(const float* scores, int tokens, float step, float peak, Weight* weights) {
    Floats totals{};
    for (int first = 0; first < padded(tokens, kTokenUnit); first += 4 * kWidth) {
      Floats exact[4];
      for_each_cell<1, 4>([&](int, int v) {
        const Floats below =
            Isa::fma(load<Floats>(scores + first + v * kWidth), splat<Floats>(step), splat<Floats>(-peak));
        exact[v] = rough_exp2<Isa>(below, kLargestWeight);
      });
      store_weights(exact, weights + first);
      totals += (exact[0] + exact[1]) + (exact[2] + exact[3]);
    }
    return sum_of_lanes(totals);
  }

  /// What the rows' states and the segment's shares are multiplied by, as they merge.
  struct Merges {
    float kept[padded(kRows, kWidth)];
    float added[padded(kRows, kWidth)];
    float added_total[padded(kRows, kWidth)];
  };

  template <int Vectors>
  static __attribute__((noinline, flatten)) void add_values(const TowerSegment& segment, const Weight* weights,
                                                            const Merges& merges, int column,
                                                            Attended* __restrict states) {
    const TowerScales& scales = scales_of(segment);
    multiply<ValueDot, Vectors, kSegmentTokens>(
        weights, values_of(segment) + column * kSegmentTokens, kWidth * kSegmentTokens,
        padded(segment.tokens, kTokenUnit), [](int /*row*/) { return 0; },
        [&](int r, int v, Floats products) {
          const int i = column + v * kWidth;
          const Floats share = Isa::fma(products, load<Floats>(scales.value_step + i) * merges.added[r],
                                        load<Floats>(scales.value_mean + i) * merges.added_total[r]);
          store(Isa::fma(load<Floats>(states[r].sums + i), splat<Floats>(merges.kept[r]), share), states[r].sums + i);
        });
  }

  static __attribute__((noinline, flatten)) void weigh_rows(const TowerSegment& segment, const TowerQuery* queries,
                                                            float (*scores)[kSegmentTokens],
                                                            Weight (*weights)[kSegmentTokens], Merges& merges,
                                                            Attended* states) {
    // Each stage takes all the rows, so that their sums across lanes overlap.
    float steps[kRows];
    float peaks[kRows];
    for (int r = 0; r < kRows; ++r) {
      // A step of zero would give the hidden tokens a weight.
      steps[r] = queries[r].scale.step + 1e-20F;
      // Rounded down, a huge peak would let a weight outgrow its byte.
      peaks[r] = highest(scores[r], segment.tokens) * steps[r] * (1 + 0x1p-22F);
    }
    for (int r = 0; r < kRows; ++r) {
      Floats of_mean{};
      for (int i = 0; i < segment.head_size; i += kWidth) {
        of_mean = Isa::fma(load<Floats>(queries[r].exact + i), load<Floats>(scales_of(segment).key_mean + i), of_mean);
      }
      const float peak = peaks[r] + sum_of_lanes(of_mean);
      const float higher = peak > states[r].peak ? peak : states[r].peak;
      merges.kept[r] = states[r].peak - higher;
      merges.added[r] = peak - higher;
      states[r].peak = higher;
    }
    for (int r = 0; r < kRows; ++r)
      merges.added_total[r] = weigh(scores[r], segment.tokens, steps[r], peaks[r], weights[r]);
    for (int r = 0; r < kRows; r += kWidth) {
      for (float* factors : {merges.kept + r, merges.added + r}) store(exp2<Isa>(load<Floats>(factors)), factors);
    }
    for (int r = 0; r < kRows; ++r) {
      merges.added_total[r] *= merges.added[r];
      states[r].total = states[r].total * merges.kept[r] + merges.added_total[r];
    }
  }

  static void attend(const TowerSegment& segment, const TowerQuery* queries, Attended* states) {
    alignas(64) float scores[kRows][kSegmentTokens];
    alignas(64) Weight weights[kRows][kSegmentTokens];
    Merges merges{};
    if constexpr (kIsWide) KeyDot::Wide::configure();
    score(segment, queries, scores);
    weigh_rows(segment, queries, scores, weights, merges, states);
    constexpr int kVectors = ValueDot::kVectors;
    const int vectors = (segment.head_size + kWidth - 1) / kWidth;
    for (int done = 0; done < vectors;) {
      const int count = vectors_in_next_tile(vectors - done, kVectors);
      with_constant<kVectors>(
          count, [&](auto width) { add_values<width>(segment, weights[0], merges, done * kWidth, states); });
      done += count;
    }
  }
};

}  // namespace
}  // namespace foveal::cpu
