#pragma once

// The tensor cores' 16x16x16 product. A lane has half a row of the sum, and copies of the operands that it needs.
// NOLINTBEGIN(readability-identifier-naming): the names are NVIDIA's.

#include <type_traits>

#include "cuda_bf16.h"
#include "cuda_runtime.h"

namespace nvcuda::wmma {

struct matrix_a;
struct matrix_b;
struct accumulator;
struct row_major;
struct col_major;
enum layout_t { mem_row_major };

template <class Use, int, int, int, class Value, class Layout = void>
struct fragment {
  Value values[std::is_same_v<Use, matrix_b> ? 8 : 1][std::is_same_v<Use, accumulator> ? 8 : 16];
};

using Sum = fragment<accumulator, 16, 16, 16, float>;
using Left = fragment<matrix_a, 16, 16, 16, __nv_bfloat16, row_major>;
template <class Layout>
using Right = fragment<matrix_b, 16, 16, 16, __nv_bfloat16, Layout>;

inline unsigned own_row() { return threadIdx.x % 16; }
inline unsigned own_column() { return threadIdx.x % 32 / 16 * 8; }

template <class T>
void check_place(const T* start, unsigned stride) {
  shim::require(reinterpret_cast<std::uintptr_t>(start) % 32 == 0 && stride * sizeof(T) % 16 == 0,
                "a fragment's start is aligned to 32 bytes, and its stride to 16");
}

inline void fill_fragment(Sum& sum, float value) { std::fill_n(sum.values[0], 8, value); }

inline void load_matrix_sync(Left& left, const __nv_bfloat16* start, unsigned stride) {
  check_place(start, stride);
  std::copy_n(start + own_row() * stride, 16, left.values[0]);
}

template <class Layout>
void load_matrix_sync(Right<Layout>& right, const __nv_bfloat16* start, unsigned stride) {
  check_place(start, stride);
  for (unsigned i = 0, column = own_column(); i < 8; ++i, ++column) {
    for (unsigned k = 0; k < 16; ++k) {
      right.values[i][k] = start[std::is_same_v<Layout, row_major> ? k * stride + column : column * stride + k];
    }
  }
}

template <class Layout>
void mma_sync(Sum& out, const Left& left, const Right<Layout>& right, const Sum& addend) {
  __syncwarp();  // Every lane must come.
  for (int i = 0; i < 8; ++i) {
    float sum = addend.values[0][i];
    for (int k = 0; k < 16; ++k) sum += left.values[0][k].value() * right.values[i][k].value();
    out.values[0][i] = sum;
  }
}

inline void store_matrix_sync(float* start, const Sum& sum, unsigned stride, layout_t /*layout*/) {
  check_place(start, stride);
  std::copy_n(sum.values[0], 8, start + own_row() * stride + own_column());
}

}  // namespace nvcuda::wmma

// NOLINTEND(readability-identifier-naming)
