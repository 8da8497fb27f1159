#include <algorithm>

#include "backend/reference/reference_backend.h"
#include "backend/reference/vectors.h"

namespace foveal {
namespace {

struct PlainCache final : KvCache {
  explicit PlainCache(const KvShape& cache_shape)
      : KvCache(cache_shape), memory(reserve_memory(offset(shape.slots, 0, 0) * sizeof(float))) {}

  std::size_t offset(std::size_t slot, int layer, int head) const {
    return ((slot * shape.layers + layer) * shape.heads + head) * 2 * shape.head_size;
  }
  float* key(int slot, int layer, int head) const {
    return reinterpret_cast<float*>(memory.get()) + offset(slot, layer, head);
  }
  float* value(int slot, int layer, int head) const { return key(slot, layer, head) + shape.head_size; }

  Memory memory;
};

void norm_rope(const float* head, int size, Tensor gain, const Projections& input, int row, float* out) {
  std::copy_n(head, size, out);
  if (gain) reference::rms_norm(out, gain.data, input.epsilon, size, out);
  if (!input.rotation) return;
  const int half = input.rotation.columns / 2;
  const float* cosines = input.rotation.row(row);
  const float* sines = cosines + half;
  for (int i = 0; i < half; ++i) {
    const float first = out[i];
    const float second = out[half + i];
    out[i] = first * cosines[i] - second * sines[i];
    out[half + i] = second * cosines[i] + first * sines[i];
  }
}

void softmax(std::vector<float>& scores) {
  const float peak = std::ranges::max(scores);
  for (float& score : scores) score = std::exp(score - peak);
  const float total = std::reduce(scores.begin(), scores.end());
  for (float& score : scores) score /= total;
}

}  // namespace

std::unique_ptr<KvCache> ReferenceBackend::make_kv_cache(const KvShape& shape) {
  return std::make_unique<PlainCache>(shape);
}

void ReferenceBackend::norm_rope_cache(const Projections& input, KvCache& cache, int layer, Tensor queries) {
  const auto& kv = static_cast<const PlainCache&>(cache);
  const int size = kv.shape.head_size;
  for (int row = 0; row < queries.rows; ++row) {
    for (int column = 0; column < queries.columns; column += size) {
      norm_rope(input.queries.row(row) + column, size, input.query_gain, input, row, queries.row(row) + column);
    }
    for (int head = 0; head < kv.shape.heads; ++head) {
      const int slot = input.slots[row];
      norm_rope(input.keys.row(row) + head * size, size, input.key_gain, input, row, kv.key(slot, layer, head));
      std::copy_n(input.values.row(row) + head * size, size, kv.value(slot, layer, head));
    }
  }
}

void ReferenceBackend::attend(Tensor queries, const KvCache& cache, int layer, const Paging& paging, Tensor out) {
  const auto& kv = static_cast<const PlainCache&>(cache);
  const int size = kv.shape.head_size;
  const int heads = queries.columns / size;
  for (const SequenceRows& sequence : paging.sequences) {
    pool().for_each(sequence.rows * heads, sequence.length * size, [&](int index) {
      const int row = index / heads;
      const int head = index % heads;
      const int kv_head = head / (heads / kv.shape.heads);
      const float* query = queries.row(sequence.first_row + row) + head * size;

      std::vector<float> weights(paging.visible(sequence, row));
      for (int token = 0; token < std::ssize(weights); ++token) {
        const float* key = kv.key(paging.slot(sequence, token), layer, kv_head);
        weights[token] = reference::dot(query, key, size) / std::sqrt(static_cast<float>(size));
      }
      softmax(weights);

      float* result = out.row(sequence.first_row + row) + head * size;
      std::fill_n(result, size, 0.0F);
      for (int token = 0; token < std::ssize(weights); ++token) {
        const float* value = kv.value(paging.slot(sequence, token), layer, kv_head);
        for (int i = 0; i < size; ++i) result[i] += weights[token] * value[i];
      }
    });
  }
}

}  // namespace foveal
