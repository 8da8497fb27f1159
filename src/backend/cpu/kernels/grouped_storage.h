#pragma once

#include "backend/cpu/kernels.h"
#include "backend/cpu/kernels/storage.h"

// How a panel holds weights that another tool has quantised. Each block of inputs has its steps, as `StepLayout`
// describes them, and then its codes.

namespace foveal::cpu {
namespace {

/// A storage, as storage.h defines one, for codes of so many bits. A chunk is eight vectors of codes. Their low bits
/// fill a plane of 2, 4 or 8 vectors, and any others a second plane.
template <class Dot, int Bits, bool NonLinear = false>
class Codes {
 public:
  using Weight = typename Dot::Weight;
  static constexpr int kBits = Bits;
  static constexpr bool kNonLinear = NonLinear;
  static constexpr int kChunk = 8 * sizeof(typename Dot::Isa::Floats);
  /// The code in the middle counts as zero, which keeps the sums of a `Dot` that adds in 16 bits within range.
  static constexpr int kMiddle = NonLinear ? 0 : 1 << (Bits - 1);
  /// How much larger than their values `read` gives the weights.
  static constexpr int kExcess = std::is_signed_v<Weight> ? 0 : (NonLinear ? kZeroPoint<Weight> : kMiddle);
  static constexpr bool kIsPlain = Bits == 8;

  static FOVEAL_INLINE void write(const std::uint8_t* codes, std::byte* stored) {
    Words planes[Bits] = {};
    FOVEAL_UNROLL
    for (int v = 0; v < 8; ++v) {
      Words words = load<Words>(codes + v * sizeof(Words));
      if constexpr (Bits == 8 && kExcess == 0) words ^= kMiddle * kEachByte;
      planes[v * kLow / 8] |= (words & mask(kLow)) << v * kLow % 8;
      if constexpr (kHigh > 0) planes[kLow + v * kHigh / 8] |= (words >> kLow & mask(kHigh)) << v * kHigh % 8;
    }
    __builtin_memcpy(stored, planes, sizeof planes);
  }

  static FOVEAL_INLINE const Weight* read(const std::byte* stored, Weight* chunk) {
    if constexpr (kIsPlain) return reinterpret_cast<const Weight*>(stored);
    const auto plane = [&](int index) { return load<Words>(stored + index * sizeof(Words)); };
    FOVEAL_UNROLL
    for (int v = 0; v < 8; ++v) {
      Words words = plane(v * kLow / 8) >> v * kLow % 8 & mask(kLow);
      if constexpr (kHigh > 0) {
        const Words high = plane(kLow + v * kHigh / 8);
        const int shift = v * kHigh % 8 - kLow;
        words |= (shift >= 0 ? high >> shift : high << -shift) & mask(kHigh) << kLow;
      }
      auto bytes = bits_as<Bytes>(words);
      if constexpr (NonLinear) {
        static constexpr Table kTable = table();
        bytes = Isa::lookup(load<Bytes>(&kTable), bytes);
      } else if constexpr (Bits < 8 && kExcess == 0) {
        bytes -= kMiddle;
      }
      store(bytes, chunk + v * sizeof(Bytes));
    }
    return chunk;
  }

 private:
  using Isa = typename Dot::Isa;
  using Bytes = typename Isa::Bytes;
  using Words = Vector<std::uint32_t, kLanes<Bytes>>;

  static constexpr int kLow = Bits == 8 ? 8 : (Bits >= 4 ? 4 : 2);
  static constexpr int kHigh = Bits - kLow;
  static constexpr std::uint32_t kEachByte = 0x01010101;

  static constexpr std::uint32_t mask(int bits) { return ((1U << bits) - 1) * kEachByte; }

  struct alignas(64) Table {
    std::uint8_t weights[sizeof(Bytes)];
  };

  static constexpr Table table() {
    Table table{};
    for (int i = 0; i < int{sizeof(Bytes)}; ++i) table.weights[i] = kNonLinearLevels[i % 16] + kExcess;
    return table;
  }
};

/// One block's steps and minimums in float32, for each run of `Run` inputs and each of a panel's columns.
template <class Dot, int Run>
struct alignas(64) BlockSteps {
  using Isa = typename Dot::Isa;
  using Floats = typename Isa::Floats;
  static constexpr int kRuns = kSuperBlock / Run;
  static constexpr int kPanel = kColumns<Dot>;

  /// A minimum becomes the value of the `middle` code.
  __attribute__((noinline, flatten)) void read(const std::byte* stored, const StepLayout layout, float middle) {
    const std::byte* offsets = stored + layout.step_bytes;
    const auto halves = [](const std::byte* start, int index, int v) {
      return Isa::widen_halves(reinterpret_cast<const std::uint16_t*>(start) + place_of(index, v));
    };
    const auto bytes = [](const std::byte* start, int index, int v) {
      const auto integers = Isa::widen(reinterpret_cast<const std::int8_t*>(start) + place_of(index, v));
      return __builtin_convertvector(integers, Floats);
    };
    const auto fill = [&](auto step_of, auto minimum_of) {
      for (int run = 0; run < kRuns; ++run) {
        for_each_cell<1, Dot::kVectors>([&](int, int v) {
          steps[run][v] = step_of(run, v);
          if (layout.has_offsets) minimums[run][v] = minimum_of(run, v, steps[run][v]);
        });
      }
    };
    const auto centred = [&](Floats minimum, Floats step) { return Isa::fma(step, splat<Floats>(middle), minimum); };

    if (layout.kind == GroupFormat::Steps::kHalf) {
      fill([&](int run, int v) { return halves(stored, run, v); },
           [&](int run, int v, Floats step) { return centred(halves(offsets, run, v), step); });
    } else if (layout.kind == GroupFormat::Steps::kTwoLevel) {
      Floats coarse[2][Dot::kVectors];
      for_each_cell<2, Dot::kVectors>(
          [&](int part, int v) { coarse[part][v] = halves(part == 1 && layout.has_offsets ? offsets : stored, 0, v); });
      fill([&](int run, int v) { return coarse[0][v] * bytes(stored + 2 * kPanel, run, v); },
           [&](int run, int v, Floats step) {
             return centred(coarse[1][v] * bytes(offsets + 2 * kPanel, run, v), step);
           });
    } else {
      const int shift = __builtin_ctz(layout.group / Run);
      fill([&](int run, int v) { return load<Floats>(stored + sizeof(float) * place_of(run >> shift, v)); },
           [&](int run, int v, Floats step) { return -step * bytes(offsets, run >> shift, v); });
    }
  }

  static constexpr std::ptrdiff_t place_of(int index, int vector) { return index * kPanel + vector * kLanes<Floats>; }

  Floats steps[kRuns][Dot::kVectors];
  Floats minimums[kRuns][Dot::kVectors];
};

}  // namespace
}  // namespace foveal::cpu
