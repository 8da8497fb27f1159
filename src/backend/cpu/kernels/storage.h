#pragma once

#include <cstddef>

#include "backend/cpu/kernels/norm.h"
#include "backend/cpu/kernels/runs.h"

// How a panel holds the weights of a `Dot`. A storage has:
//   kBits, kChunk            the bits of a weight, and how many weights are read at once
//   kLongestHalf             for a Dot that adds in 16 bits, the greatest length of half a run of weights
//   quantize                 turns a group into one Weight-sized code each, and gives its step
//   write, read              turn a chunk's codes into bytes, and those bytes into the Dot's weights

namespace foveal::cpu {
namespace {

template <class Dot>
constexpr int kColumns = Dot::kVectors * kLanes<typename Dot::Isa::Floats>;

inline bool are_bfloat16(const float* values, int size) {
  std::uint32_t bits = 0;
  for (int i = 0; i < size; ++i) bits |= bits_as<std::uint32_t>(values[i]);
  return (bits & 0xFFFF) == 0;
}

/// Raises the step to a power of two, of which all but the smallest bfloat16 values are exact multiples.
template <class Isa>
float requantize_exactly(const float* values, int size, float least_step, std::int16_t* codes) {
  using Floats = typename Isa::Floats;
  constexpr std::uint32_t kFraction = 0x7FFFFF;
  const auto step = bits_as<float>((bits_as<std::uint32_t>(least_step) + kFraction) & ~kFraction);
  for (int i = 0; i < size; i += kLanes<Floats>) store_scaled(load<Floats>(values + i), 1 / step, codes + i);
  return step;
}

/// As the dot product reads them.
template <class Dot>
struct Plain {
  using Weight = typename Dot::Weight;
  static constexpr int kBits = 8 * sizeof(Weight);
  static constexpr int kChunk = 2 * kColumns<Dot> * kDepth<Dot>;
  /// This leaves the weights and the inputs equally fine steps.
  static constexpr float kLongestHalf = 200;

  static FOVEAL_INLINE float quantize(const float* values, int size, Weight* codes) {
    float least_step = 0;
    if constexpr (AddsInInt16<Dot>) {
      least_step = longest_half<typename Dot::Isa>(values, size) / (kLongestHalf - kRoundingOfAHalf);
    }
    const float step = cpu::quantize<typename Dot::Isa>(values, size, codes, kLargest<Weight>, least_step).step;
    if constexpr (std::is_same_v<Weight, std::int16_t>) {
      if (step > 1e-30F && are_bfloat16(values, size))
        return requantize_exactly<typename Dot::Isa>(values, size, step, codes);
    }
    return step;
  }
  static FOVEAL_INLINE void write(const Weight* codes, std::byte* stored) {
    __builtin_memcpy(stored, codes, kChunk * sizeof(Weight));
  }
  static FOVEAL_INLINE const Weight* read(const std::byte* stored, Weight* /*chunk*/) {
    return reinterpret_cast<const Weight*>(stored);
  }
};

/// The magnitudes that round normal values best, as rotated weights are. They come from Lloyd's algorithm, run
/// in turn with the search for steps below.
template <int Bits>
constexpr int kLevels[1 << (Bits - 1)] = {6, 18, 30, 44, 58, 75, 96, 127};
template <>
inline constexpr int kLevels<5>[16] = {3, 8, 13, 19, 24, 30, 36, 42, 49, 56, 63, 72, 81, 92, 106, 127};

/// A weight is a sign and one of `kLevels`. A chunk is eight vectors of codes: four vectors hold their low nibbles,
/// and for five bits one more holds their signs.
template <class Dot, int Bits>
class Grid {
 public:
  using Weight = typename Dot::Weight;
  static constexpr int kBits = Bits;
  static constexpr int kChunk = 8 * sizeof(typename Dot::Isa::Floats);
  /// About one group in a hundred has a longer half, and gets a larger step for it.
  static constexpr float kLongestHalf = 305;

  /// Tries several steps around the one that suits a normal distribution, and keeps the one that errs least.
  static float quantize(const float* values, int size, Weight* codes) {
    const float deviation = __builtin_sqrtf(sum_of_squares<Isa>(values, size) / size);
    const float usual = deviation > 1e-30F ? kUsualDeviation / deviation : 0;
    float best_factor = 0;
    float best_step = deviation;
    float best_fit = 0;
    // Says whether the dot product can take the levels.
    const auto attempt = [&](float stretch) {
      alignas(64) float levels[2 * kInputUnit] = {};
      Floats products{};
      Floats squares{};
      for (int i = 0; i < size; i += kLanes<Floats>) {
        const Floats x = magnitude<Isa>(load<Floats>(values + i));
        const Floats level = nearest<Floats>(x * (usual * stretch), [](int k) { return kLevels<Bits>[k]; });
        products = Isa::fma(level, x, products);
        squares = Isa::fma(level, level, squares);
        if constexpr (AddsInInt16<Dot>) store(level, levels + i);
      }
      if constexpr (AddsInInt16<Dot>) {
        if (longest_half<Isa>(levels, size) > kLongestHalf) return false;
      }
      const float product = sum_of_lanes(products);
      const float step = product / sum_of_lanes(squares);
      if (step * product > best_fit) {
        best_fit = step * product;
        best_step = step;
        best_factor = usual * stretch;
      }
      return true;
    };
    for (float least = 0.84F; !attempt(least);) least *= 0.9F;
    for (const float stretch : {0.895F, 0.95F, 1.0F, 1.05F, 1.105F, 1.16F}) attempt(stretch);
    for (int i = 0; i < size; i += kLanes<Floats>) {
      const Floats x = load<Floats>(values + i) * best_factor;
      const Ints code = nearest<Ints>(magnitude<Isa>(x), [](int k) { return k; }) | ((x < 0.0F) & kMagnitudes);
      store(narrow<Weight>(code), codes + i);
    }
    return best_step;
  }

  static FOVEAL_INLINE void write(const Weight* codes, std::byte* stored) {
    Words signs{};
    for (int pair = 0; pair < 4; ++pair) {
      const auto low = load<Words>(codes + 2 * pair * sizeof(Words));
      const auto high = load<Words>(codes + (2 * pair + 1) * sizeof(Words));
      store((low & kNibbles) | (high & kNibbles) << 4, stored + pair * sizeof(Words));
      signs = signs << 2 | (low & ~kNibbles) >> 3 | (high & ~kNibbles) >> 4;
    }
    if constexpr (Bits == 5) store(signs, stored + 4 * sizeof(Words));
  }

  static FOVEAL_INLINE const Weight* read(const std::byte* stored, Weight* chunk) {
    static constexpr Table kTable = table();
    UnsignedBytes signs{};
    if constexpr (Bits == 5) signs = load<UnsignedBytes>(stored + 4 * sizeof(Words));
    FOVEAL_UNROLL
    for (int v = 0; v < 8; ++v) {
      const auto nibbles = bits_as<Bytes>(load<Words>(stored + v / 2 * sizeof(Words)) >> v % 2 * 4 & kNibbles);
      Bytes weights = Isa::lookup(load<Bytes>(&kTable), nibbles);
      // A byte's negative mirrors it around either zero point.
      if constexpr (Bits == 5 && requires { Isa::with_signs(weights, weights); }) {
        // A low bit keeps each sign from being zero. After one shift there is room for it to stay.
        if (v == 1) signs |= 1;
        weights = Isa::with_signs(weights, bits_as<Bytes>(v == 0 ? signs | 1 : signs));
      } else if constexpr (Bits == 5) {
        weights = bits_as<Bytes>(signs) < 0 ? bits_as<Bytes>(-bits_as<UnsignedBytes>(weights)) : weights;
      }
      signs += signs;
      store(weights, chunk + v * sizeof(Bytes));
    }
    return chunk;
  }

 private:
  using Isa = typename Dot::Isa;
  using Floats = typename Isa::Floats;
  using Ints = typename Isa::Ints;
  using Bytes = typename Isa::Bytes;
  using UnsignedBytes = Vector<std::uint8_t, sizeof(Bytes)>;
  using Words = Vector<std::uint32_t, kLanes<Ints>>;

  static constexpr int kMagnitudes = 1 << (Bits - 1);
  static constexpr std::uint32_t kNibbles = 0x0F0F0F0F;
  /// A group's standard deviation, in steps.
  static constexpr float kUsualDeviation = Bits == 4 ? 48.5F : 45;

  struct alignas(64) Table {
    Weight weights[sizeof(Bytes)];
  };

  /// The weights of the first sixteen codes, repeated to fill a vector.
  static constexpr Table table() {
    Table table{};
    for (int i = 0; i < int{sizeof(Bytes)}; ++i) {
      const int code = i % 16;
      table.weights[i] = kZeroPoint<Weight> + (code < kMagnitudes ? 1 : -1) * kLevels<Bits>[code % kMagnitudes];
    }
    return table;
  }

  /// `value_of(k)` for the level k that lies nearest to each lane.
  template <class V, class ValueOf>
  static FOVEAL_INLINE V nearest(Floats x, ValueOf value_of) {
    using Lane = std::remove_cvref_t<decltype(V{}[0])>;
    V result = splat<V>(static_cast<Lane>(value_of(0)));
    FOVEAL_UNROLL
    for (int k = 1; k < kMagnitudes; ++k) {
      const float boundary = static_cast<float>(kLevels<Bits>[k - 1] + kLevels<Bits>[k]) / 2;
      result = x > boundary ? splat<V>(static_cast<Lane>(value_of(k))) : result;
    }
    return result;
  }
};

}  // namespace
}  // namespace foveal::cpu
