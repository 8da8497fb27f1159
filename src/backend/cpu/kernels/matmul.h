#pragma once

#include "backend/cpu/kernels/epilogue.h"
#include "backend/cpu/kernels/group_product.h"
#include "backend/cpu/kernels/spin.h"

namespace foveal::cpu {
namespace {

template <class Dot, class Storage = Plain<Dot>>
class Matmul {
 public:
  static constexpr MatmulKernels kernels() {
    return {kPanel,     Dot::kRows,   kSize,    Storage::kBits, kGroupStride<Dot> * sizeof(Input),
            pack_panel, quantize_row, multiply, multiply_row,   find_terms,
            add_terms,  spin<Dot>};
  }

 private:
  using Isa = typename Dot::Isa;
  using Floats = typename Isa::Floats;
  using Weight = typename Dot::Weight;
  using Input = typename Dot::Input;

  static constexpr int kWidth = kLanes<Floats>;
  static constexpr int kPanel = kColumns<Dot>;
  static constexpr int kSize = kGroup<Dot>;
  static constexpr int kStepBytes = kPanel * sizeof(float);
  static constexpr int kGroupBytes = kStepBytes + kSize * kPanel * Storage::kBits / 8;

  /// Scales and rotates one group. Weights and inputs go the same way, with reciprocal scales.
  static FOVEAL_INLINE void transform(const float* values, const float* scales, int available, int size, float* out) {
    for (int i = 0; i < kSize; i += kWidth) {
      store(i < size ? load_first<Floats>(values + i, available - i) * load<Floats>(scales + i) : Floats{}, out + i);
    }
    if constexpr (kRotated<Dot>) size == kSize ? rotate<Isa, kSize>(out) : rotate<Isa, kInputUnit>(out);
  }

  static void pack_panel(const float* weights, const float* input_scales, int padded_inputs, std::byte* panel) {
    for (int first = 0; first < padded_inputs; first += kSize, panel += kGroupBytes) {
      const int size = smaller(kSize, padded_inputs - first);
      alignas(64) Weight interleaved[kSize * kPanel];
      for (int column = 0; column < kPanel; ++column) {
        alignas(64) float values[kSize];
        alignas(64) Weight codes[kSize];
        transform(weights + column * padded_inputs + first, input_scales + first, size, size, values);
        const float step = Storage::quantize(values, size, codes);
        reinterpret_cast<float*>(panel)[column] = kRotated<Dot> ? step / size : step;
        for (int i = 0; i < size; i += kDepth<Dot>) {
          __builtin_memcpy(interleaved + i * kPanel + column * kDepth<Dot>, codes + i, kDepth<Dot> * sizeof(Weight));
        }
      }
      for (int i = 0; i < size * kPanel; i += Storage::kChunk) {
        Storage::write(interleaved + i, panel + kStepBytes + i * Storage::kBits / 8);
      }
    }
  }

  static void quantize_row(const InputRow& input, int first, int end, const QuantizedRows& out, int row) {
    for (; first < smaller(end, out.padded_inputs); first += kSize) {
      const int size = smaller(kSize, out.padded_inputs - first);
      const std::ptrdiff_t index = std::ptrdiff_t{first / kSize} * out.rows + row;
      Input* group = reinterpret_cast<Input*>(out.values) + index * kGroupStride<Dot>;
      prefetch_for_writing(group + kGroupStride<Dot>, kGroupStride<Dot> * sizeof(Input));  // Where the next row goes.
      alignas(64) float values[kSize];
      transform(input.values + first, input.scales + first, input.size - first, size, values);
      out.scales[index] = quantize_inputs<Dot, Storage>(values, size, group);
    }
  }

  static FOVEAL_INLINE void add_many(const GroupProduct<Dot>& group, int rows, const std::byte* weights,
                                     const std::byte* start) {
    if (rows > kFewRows<Dot>) return add_tiles(group, rows, weights, start + kGroupBytes, kGroupBytes);
    add_few_tiles(group, rows, weights, start, kStepBytes + group.size * kPanel * Storage::kBits / 8);
  }

  /// One tile of rows streams the weights through the registers. More share them, unpacked once.
  static FOVEAL_INLINE void add_group(const GroupProduct<Dot>& group, int rows, const std::byte* start) {
    const std::byte* stored = start + kStepBytes;
    if (rows <= Dot::kRows) {
      stream_ahead(start, kStepBytes);
      with_constant<Dot::kRows>(rows, [&](auto count) { group.template add<count, Storage, true>(0, stored); });
    } else if constexpr (std::is_same_v<Storage, Plain<Dot>>) {
      add_many(group, rows, stored, start);
    } else {
      alignas(64) Weight unpacked[kSize * kPanel];
      for (int i = 0; i < group.size * kPanel; i += Storage::kChunk) {
        Storage::read(stored + i * Storage::kBits / 8, unpacked + i);
      }
      add_many(group, rows, reinterpret_cast<const std::byte*>(unpacked), start);
    }
  }

  /// The group that starts at input `first`, and at `start` in the panel.
  static FOVEAL_INLINE GroupProduct<Dot> group_of(const PanelProduct& product, int first, const std::byte* start) {
    const QuantizedRows& input = product.input;
    const std::ptrdiff_t index = std::ptrdiff_t{first / kSize} * input.rows;
    return {.inputs = reinterpret_cast<const Input*>(input.values) + index * kGroupStride<Dot>,
            .scales = input.scales + index,
            .size = smaller(kSize, input.padded_inputs - first),
            .steps = reinterpret_cast<const float*>(start),
            .sums = product.sums};
  }

  __attribute__((flatten)) static void multiply(const PanelProduct& given) {
    const PanelProduct product = given;  // NOLINT(performance-unnecessary-copy-initialization): no store can alias it.
    start_sums<Isa, kPanel>(product);
    const std::byte* start = product.panel;
    for (int first = 0; first < product.input.padded_inputs; first += kSize, start += kGroupBytes) {
      add_group(group_of(product, first, start), product.input.rows, start);
    }
    write_out<Isa, kPanel>(product);
  }

  __attribute__((flatten)) static void multiply_row(const PanelProduct (&products)[kStreams]) {
    for (const PanelProduct& product : products) start_sums<Isa, kPanel>(product);
    const std::ptrdiff_t apart = products[1].panel - products[0].panel;
    const std::byte* start = products[0].panel;
    for (int first = 0; first < products[0].input.padded_inputs; first += kSize, start += kGroupBytes) {
      for (int s = 0; s < kStreams; ++s) prefetch_stream<Dot>(start + s * apart, kStepBytes);
      group_of(products[0], first, start).template add_side_by_side<Storage>(start + kStepBytes, apart);
    }
    for (const PanelProduct& product : products) write_out<Isa, kPanel>(product);
  }

  __attribute__((flatten)) static void find_terms(const PanelProduct& product, int first_group, int end_group,
                                                  float* terms) {
    for (std::ptrdiff_t index = first_group; index < end_group; ++index) {
      const std::byte* start = product.panel + index * kGroupBytes;
      const GroupProduct<Dot> group = group_of(product, static_cast<int>(index) * kSize, start);
      stream_ahead(start, kStepBytes);
      group.template multiply<1, 1, Storage>(
          start + kStepBytes, 0,
          [](const std::byte* chunk, std::ptrdiff_t /*done*/) { stream_ahead(chunk, kChunkBytes<Storage>); },
          [&](int /*panel*/, int /*row*/, int v, Floats products) {
            store(products, terms + 2 * index * kPanel + v * kWidth);
            store(group.steps_of(0, v), terms + (2 * index + 1) * kPanel + v * kWidth);
          });
    }
  }

  static void add_terms(const PanelProduct& product, const float* terms) {
    start_sums<Isa, kPanel>(product);
    for (int first = 0; first < product.input.padded_inputs; first += kSize, terms += 2 * kPanel) {
      for (int i = 0; i < kPanel; i += kWidth) {
        const Floats so_far = load<Floats>(product.sums + i);
        store(Isa::fma(load<Floats>(terms + i), load<Floats>(terms + kPanel + i), so_far), product.sums + i);
      }
    }
    write_out<Isa, kPanel>(product);
  }
};

}  // namespace
}  // namespace foveal::cpu
