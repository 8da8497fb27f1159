#pragma once

#include "backend/cpu/kernels/block_product.h"
#include "backend/cpu/kernels/epilogue.h"

namespace foveal::cpu {
namespace {

/// Formats that need the same inputs share one copy of this. Given two, GCC 12 can merge them and then drop the call.
template <class Inputs, int Excess>
void quantize_blocks(const InputRow& input, int first, int end, const QuantizedRows& out, int row) {
  for (; first < smaller(end, out.padded_inputs); first += kSuperBlock) {
    const int size = smaller(kSuperBlock, out.padded_inputs - first);
    Inputs* block = reinterpret_cast<Inputs*>(out.values) + std::ptrdiff_t{first / kSuperBlock} * out.rows + row;
    prefetch_for_writing(block + 1, sizeof *block);  // Where the next row goes.
    alignas(64) float gathered[kSuperBlock];
    const float* values = gathered;
    if (input.columns == nullptr && first + size <= input.size) {
      values = input.values + first;
    } else {
      for (int i = 0; i < size; ++i) {
        const int column = input.columns != nullptr ? input.columns[first + i] : first + i;
        gathered[i] = column < input.size ? input.values[column] : 0;
      }
    }
    block->quantize_from(values, size, Excess);
  }
}

/// Products with weights that keep another tool's codes and steps. `Run` weights share a step.
template <class Dot, int Run, class Storage>
class GroupedMatmul {
 public:
  static constexpr GroupedKernels kernels() {
    return {{kPanel, kBlockRows<Dot>, kSuperBlock, Storage::kBits, sizeof(Inputs), nullptr,
             quantize_blocks<Inputs, Storage::kExcess>, multiply, nullptr, find_terms, add_terms, spin<Dot>},
            Run,
            Storage::kNonLinear,
            pack_codes};
  }

 private:
  using Isa = typename Dot::Isa;
  using Floats = typename Isa::Floats;
  static constexpr bool kHasWholeBytes = Storage::kBits == 8 || Storage::kNonLinear;
  static constexpr int kSpan = AddsInInt16<Dot> && kHasWholeBytes ? Run / 2 : Run;
  using Inputs = InputBlock<Dot, Run, kSpan>;
  using Block = BlockProduct<Dot, Run, kSpan>;
  using Steps = BlockSteps<Dot, Run>;

  static constexpr int kPanel = kColumns<Dot>;
  static constexpr int kChunks = kSuperBlock * kPanel / Storage::kChunk;

  static void pack_codes(const std::uint8_t* codes, std::ptrdiff_t stride, int size, std::byte* stored) {
    alignas(64) std::uint8_t interleaved[kSuperBlock * kPanel];
    for (int column = 0; column < kPanel; ++column) {
      for (int i = 0; i < size; i += kDepth<Dot>) {
        __builtin_memcpy(interleaved + i * kPanel + column * kDepth<Dot>, codes + column * stride + i, kDepth<Dot>);
      }
    }
    for (int i = 0; i < size * kPanel; i += Storage::kChunk) {
      Storage::write(interleaved + i, stored + i * Storage::kBits / 8);
    }
  }

  static FOVEAL_INLINE std::ptrdiff_t block_bytes(const PanelProduct& product) {
    return product.steps.bytes + kChunks * kChunkBytes<Storage>;
  }

  static FOVEAL_INLINE int blocks_of(const PanelProduct& product) {
    return padded(product.input.padded_inputs, kSuperBlock) / kSuperBlock;
  }

  static FOVEAL_INLINE Block block_of(const PanelProduct& product, int index, const Steps* steps) {
    return {
        .inputs = reinterpret_cast<const Inputs*>(product.input.values) + std::ptrdiff_t{index} * product.input.rows,
        .runs = smaller(kSuperBlock, product.input.padded_inputs - index * kSuperBlock) / Run,
        .steps = steps,
        .has_minimums = product.steps.has_offsets,
        .sums = product.sums};
  }

  /// The only row streams the weights through the registers. Memory is fastest when it is asked evenly, so each chunk
  /// also asks for its share of the steps.
  __attribute__((noinline, flatten)) static void add_to_row(const PanelProduct& product, int index, float* sums) {
    constexpr int kLead = 6144;
    const std::byte* start = product.panel + index * block_bytes(product);
    Steps steps;
    steps.read(start, product.steps, Storage::kMiddle);
    Block block = block_of(product, index, &steps);
    block.sums = sums;
    const std::ptrdiff_t share = block_bytes(product) / kChunks;
    const std::byte* ahead = start + kLead;
    const auto ask_ahead = [&] {
      prefetch(ahead, kChunkBytes<Storage> + kCacheLine);
      ahead += share;
    };
    block.template add<1, Storage>(start + product.steps.bytes, [](int /*run*/) {}, ask_ahead);
  }

  /// Several rows share the weights, unpacked once. Unpacking asks for half of the next block, and they for the rest.
  __attribute__((flatten)) static void add_to_rows(const PanelProduct& product, int index) {
    const std::byte* start = product.panel + index * block_bytes(product);
    Steps steps;
    steps.read(start, product.steps, Storage::kMiddle);
    const Block block = block_of(product, index, &steps);
    const std::byte* weights = start + product.steps.bytes;
    const std::byte* next = start + block_bytes(product);
    const std::byte* end = next + block_bytes(product);
    alignas(64) typename Dot::Weight unpacked[kSuperBlock * kPanel];
    if constexpr (!Storage::kIsPlain) {
      for (int i = 0; i < block.runs * Run * kPanel; i += Storage::kChunk) {
        constexpr int kShare = padded(kChunkBytes<Storage> / 2, kCacheLine);
        prefetch(next, kShare);
        next += kShare;
        Storage::read(weights + i * Storage::kBits / 8, unpacked + i);
      }
      weights = reinterpret_cast<const std::byte*>(unpacked);
    }
    add_block_tiles(block, product.input.rows, weights, next, static_cast<int>(end - next));
  }

  static void multiply(const PanelProduct& product) {
    start_sums<Isa, kPanel>(product);
    for (int index = 0; index < blocks_of(product); ++index) {
      product.input.rows == 1 ? add_to_row(product, index, product.sums) : add_to_rows(product, index);
    }
    write_out<Isa, kPanel>(product);
  }

  /// A block's term is its sum, which needs no step.
  static void find_terms(const PanelProduct& product, int first_block, int end_block, float* terms) {
    for (int index = first_block; index < end_block; ++index) {
      float* term = terms + std::ptrdiff_t{index} * kPanel;
      __builtin_memset(term, 0, kPanel * sizeof(float));
      add_to_row(product, index, term);
    }
  }

  static void add_terms(const PanelProduct& product, const float* terms) {
    start_sums<Isa, kPanel>(product);
    for (int index = 0; index < blocks_of(product); ++index, terms += kPanel) {
      for (int i = 0; i < kPanel; ++i) product.sums[i] += terms[i];
    }
    write_out<Isa, kPanel>(product);
  }
};

template <class Dot, int Run, int Bits, bool NonLinear = false>
constexpr GroupedKernels kGrouped = GroupedMatmul<Dot, Run, Codes<Dot, Bits, NonLinear>>::kernels();

template <class Dot>
constexpr AllGroupedKernels make_grouped() {
  return {{kGrouped<Dot, 16, 2>, kGrouped<Dot, 16, 3>, kGrouped<Dot, 16, 4>, kGrouped<Dot, 16, 6>, kGrouped<Dot, 32, 4>,
           kGrouped<Dot, 32, 5>, kGrouped<Dot, 32, 8>, kGrouped<Dot, 32, 4, true>}};
}

}  // namespace
}  // namespace foveal::cpu
