#pragma once

#include "backend/cpu/kernels.h"
#include "backend/cpu/kernels/math.h"
#include "backend/cpu/kernels/norm.h"

namespace foveal::cpu {
namespace {

template <class Isa>
void convolve_head(const HeadConvolution& head) {
  using Floats = typename Isa::Floats;
  prefetch(head.ahead, head.size * sizeof(float));
  Floats squares{};
  for (int i = 0; i < head.size; i += kLanes<Floats>) {
    const int left = head.size - i;
    Floats sum{};
    for (int tap = 0; tap < head.window; ++tap) {
      if (head.inputs[tap] == nullptr) continue;
      sum = Isa::fma(load_first<Floats>(head.taps + tap * head.tap_stride + i, left),
                     load_first<Floats>(head.inputs[tap] + i, left), sum);
    }
    const Floats mixed = silu<Isa>(sum);
    squares = Isa::fma(mixed, mixed, squares);
    store_first(mixed, head.out + i, left);
  }
  if (head.length == 0) return;
  const float scale = head.length / __builtin_sqrtf(sum_of_lanes(squares) + head.epsilon);
  for (int i = 0; i < head.size; ++i) head.out[i] *= scale;
}

/// A token takes one pass over the state. While it writes its update, it also reads the state with its own query and
/// with the next token's key. The first token's key gets a pass of its own, with the same sums in the same order, so
/// the bits do not depend on where a sequence is cut.
template <class Isa>
void recur_strip(const StripRecurrence& strip) {
  using Floats = typename Isa::Floats;
  constexpr int kStep = kLanes<Floats>;
  constexpr int kVectors = kStripColumns / kStep;
  const int key_size = strip.key_size;
  float* const state = strip.to;
  const float* before = strip.from;
  if (before == nullptr) {
    __builtin_memset(state, 0, sizeof(float) * key_size * kStripColumns);
    before = state;
  }

  Floats recalled[kVectors] = {};
  for (int i = 0; i < key_size; ++i) {
    const auto key = splat<Floats>(strip.key[i]);
    FOVEAL_UNROLL
    for (int v = 0; v < kVectors; ++v)
      recalled[v] = Isa::fma(load<Floats>(before + i * kStripColumns + v * kStep), key, recalled[v]);
  }

  for (int token = 0; token < strip.tokens; ++token, before = state) {
    const std::ptrdiff_t offset = token * strip.stride;
    const std::ptrdiff_t next = token + 1 < strip.tokens ? offset + strip.stride : offset;
    const float* queries = strip.query + offset;
    const float* keys = strip.key + offset;
    const float* next_keys = strip.key + next;
    const auto decay = splat<Floats>(strip.decay_and_strength[offset]);
    const float strength = strip.decay_and_strength[offset + 1];
    float* out = strip.out + token * strip.out_stride;
    prefetch_for_writing(out, strip.columns * sizeof(float));

    Floats update[kVectors];
    Floats read[kVectors] = {};
    FOVEAL_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      const auto value = load_first<Floats>(strip.value + offset + v * kStep, strip.columns - v * kStep);
      update[v] = (value - decay * recalled[v]) * strength;
      recalled[v] = Floats{};
    }
    for (int i = 0; i < key_size; ++i) {
      const auto key = splat<Floats>(keys[i]);
      const auto query = splat<Floats>(queries[i]);
      const auto next_key = splat<Floats>(next_keys[i]);
      FOVEAL_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        const Floats remembered =
            Isa::fma(key, update[v], decay * load<Floats>(before + i * kStripColumns + v * kStep));
        store(remembered, state + i * kStripColumns + v * kStep);
        read[v] = Isa::fma(remembered, query, read[v]);
        recalled[v] = Isa::fma(remembered, next_key, recalled[v]);
      }
    }
    FOVEAL_UNROLL
    for (int v = 0; v < kVectors; ++v) store_first(read[v], out + v * kStep, strip.columns - v * kStep);
  }
}

template <class Isa>
void gated_norm(float* x, const float* gain, const float* gates, float epsilon, int size) {
  using Floats = typename Isa::Floats;
  const float scale = inverse_rms<Isa>(x, size, epsilon);
  for (int i = 0; i < size; i += kLanes<Floats>) {
    const Floats normed = load_first<Floats>(x + i, size - i) * scale * load_first<Floats>(gain + i, size - i);
    store_first(normed * silu<Isa>(load_first<Floats>(gates + i, size - i)), x + i, size - i);
  }
}

template <class Isa>
void gate_by_sigmoid(const float* gates, bool is_shared, float* x, int size) {
  using Floats = typename Isa::Floats;
  for (int i = 0; i < size; i += kLanes<Floats>) {
    const Floats gate = is_shared ? splat<Floats>(*gates) : load_first<Floats>(gates + i, size - i);
    store_first(logistic_share<Isa>(load_first<Floats>(x + i, size - i), gate * -kLog2E), x + i, size - i);
  }
}

}  // namespace
}  // namespace foveal::cpu
