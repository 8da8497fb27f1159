#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

// The kernels are written once, over the compiler's vector types, and each file in isa/ compiles them for one
// instruction set. All of it has internal linkage, so that no copy can stand in for another's.
//
// An instruction set is a struct with:
//   Floats, Ints, Bytes     its vector types
//   fma, max, min           max and min give their second operand if it is NaN
//   lookup(table, nibbles)  the table repeats every 16 bytes
//   widen, widen_halves     load a vector's worth of signed integers, or of float16 values
//   fraction, scale         optional: x - floor(x), and y * 2^floor(x)
//   to_bytes                optional: rounds four vectors to unsigned bytes, taking four lanes from each in turn
//   with_signs              optional: negates the bytes whose sign is negative, and clears those whose sign is zero
// and a `Dot` for each format, as tile.h describes.

#define FOVEAL_INLINE inline __attribute__((always_inline))
// Unrolled and instrumented, the kernels would take ten times as long to compile.
#ifdef FOVEAL_SANITIZED
#define FOVEAL_UNROLL
#else
#define FOVEAL_UNROLL _Pragma("GCC unroll 16")
#endif
#define FOVEAL_ROLLED _Pragma("GCC unroll 1")

namespace foveal::cpu {
namespace {

template <class T, int Lanes>
struct VectorOf {
  typedef T Type __attribute__((vector_size(Lanes * sizeof(T))));  // NOLINT(modernize-use-using): GCC needs a typedef.
};

template <class T, int Lanes>
using Vector = typename VectorOf<T, Lanes>::Type;

template <class V>
constexpr int kLanes = sizeof(V) / 4;

constexpr int smaller(int a, int b) { return a < b ? a : b; }
constexpr int padded(int size, int unit) { return (size + unit - 1) / unit * unit; }

template <class V>
FOVEAL_INLINE V load(const void* from) {
  V vector;
  __builtin_memcpy(&vector, from, sizeof vector);
  return vector;
}

template <class V>
FOVEAL_INLINE void store(V vector, void* to) {
  __builtin_memcpy(to, &vector, sizeof vector);
}

/// Lanes from `count` on, which may be negative or more than there are, read as zero.
template <class V>
FOVEAL_INLINE V load_first(const float* from, int count) {
  if (count >= kLanes<V>) return load<V>(from);
  V vector{};
  for (int lane = 0; lane < count; ++lane) vector[lane] = from[lane];
  return vector;
}

template <class V>
FOVEAL_INLINE void store_first(V vector, float* to, int count) {
  if (count >= kLanes<V>) return store(vector, to);
  for (int lane = 0; lane < count; ++lane) to[lane] = vector[lane];
}

inline constexpr int kCacheLine = 64;

/// Into the second-level cache, which can wait for more lines at once than the first.
FOVEAL_INLINE void prefetch(const void* start, int bytes) {
  asm volatile("");  // GCC drops the calls of a lambda that does nothing but prefetch.
  for (int offset = 0; offset < bytes; offset += kCacheLine)
    __builtin_prefetch(static_cast<const char*>(start) + offset, 0, 2);
}

/// For short runs that lie too far apart for the CPU to foresee. Stores wait in order, so each miss would stall them
/// all.
FOVEAL_INLINE void prefetch_for_writing(void* start, int bytes) {
  for (int offset = 0; offset < bytes; offset += kCacheLine) __builtin_prefetch(static_cast<char*>(start) + offset, 1);
}

/// For memory that is read once from end to end: call it with each part as that is read. It asks for the next two
/// pages side by side, since a core reads two streams faster than one.
FOVEAL_INLINE void stream_ahead(const std::byte* part, int bytes) {
  constexpr std::uintptr_t kPage = 4096;
  for (int offset = 0; offset < bytes; offset += 2 * kCacheLine) {
    const std::uintptr_t within = reinterpret_cast<std::uintptr_t>(part + offset) % (2 * kPage);
    const std::byte* ahead = part + offset + (2 * kPage - within / 2);
    prefetch(ahead, kCacheLine);
    prefetch(ahead + kPage, kCacheLine);
  }
}

template <class V, class T>
FOVEAL_INLINE V splat(T value) {
  return value - V{};
}

template <class To, class From>
FOVEAL_INLINE To bits_as(From from) {
  return __builtin_bit_cast(To, from);
}

/// Keeps the low bits of each 32-bit lane. Asked for bytes in one go, GCC 12 would move them one by one.
template <class T, class V>
FOVEAL_INLINE Vector<T, kLanes<V>> narrow(V integers) {
  return __builtin_convertvector(__builtin_convertvector(integers, Vector<std::int16_t, kLanes<V>>),
                                 Vector<T, kLanes<V>>);
}

template <class V, int... Lane>
FOVEAL_INLINE V lane_numbers(std::integer_sequence<int, Lane...> /*lanes*/) {
  return V{Lane...};
}

template <class V>
FOVEAL_INLINE V lane_numbers() {
  return lane_numbers<V>(std::make_integer_sequence<int, kLanes<V>>());
}

template <int Distance, class V, int... Lane>
FOVEAL_INLINE V swap_lanes(V vector, std::integer_sequence<int, Lane...> /*lanes*/) {
  return __builtin_shufflevector(vector, vector, (Lane ^ Distance)...);
}

/// Exchanges lanes that lie `Distance` apart.
template <int Distance, class V>
FOVEAL_INLINE V swap_lanes(V vector) {
  return swap_lanes<Distance>(vector, std::make_integer_sequence<int, kLanes<V>>());
}

template <class V, class Combine, int Distance = kLanes<V> / 2>
FOVEAL_INLINE auto reduce(V vector, Combine combine) {
  if constexpr (Distance == 0) {
    return vector[0];
  } else {
    return reduce<V, Combine, Distance / 2>(combine(vector, swap_lanes<Distance>(vector)), combine);
  }
}

template <class V>
FOVEAL_INLINE auto sum_of_lanes(V vector) {
  return reduce(vector, [](V a, V b) { return a + b; });
}

template <class Isa, class V>
FOVEAL_INLINE float max_of_lanes(V vector) {
  return reduce(vector, [](V a, V b) { return Isa::max(a, b); });
}

template <int Value>
using Constant = std::integral_constant<int, Value>;

/// Calls `body(Constant<count>())`, for a count from 1 to `Most`.
template <int Most, class Body>
FOVEAL_INLINE void with_constant(int count, Body body) {
  if constexpr (Most > 1) {
    if (count < Most) return with_constant<Most - 1>(count, body);
  }
  body(Constant<Most>());
}

}  // namespace
}  // namespace foveal::cpu
