#include "backend/cuda/kernels/device.cuh"

namespace foveal::cuda {
namespace {

/// Of a head of up to 256 channels, a lane holds every 32nd.
constexpr int kLaneChannels = 8;

/// One head of a row, which a warp normalises and rotates.
class TurnedHead {
 public:
  __device__ TurnedHead(const float* head, const float* gain, const NormRopeCache& job, int row)
      : head_(head),
        gain_(gain),
        rotation_(job.rotation.data != nullptr ? row_of(job.rotation, row) : nullptr),
        half_(job.cache.head_size / 2) {
    if (gain == nullptr) return;
    float squares = 0;
    for (int i = lane(); i < job.cache.head_size; i += kLanes) squares += head[i] * head[i];
    scale_ = 1 / sqrtf(warp_sum(squares) / static_cast<float>(job.cache.head_size) + job.epsilon);
  }

  __device__ float operator[](int i) const {
    if (rotation_ == nullptr) return normed(i);
    const float partner = i < half_ ? -normed(i + half_) : normed(i - half_);
    return normed(i) * rotation_[i % half_] + partner * rotation_[half_ + i % half_];
  }

 private:
  __device__ float normed(int i) const { return gain_ != nullptr ? head_[i] * scale_ * gain_[i] : head_[i]; }

  const float* head_;
  const float* gain_;
  const float* rotation_;
  int half_;
  float scale_ = 1;
};

/// A warp for each of a row's query heads, then for each of its KV heads.
__global__ void norm_rope_cache(NormRopeCache job) {
  const int size = job.cache.head_size;
  const int query_heads = job.out.columns / size;
  const auto [row, head] = cell_of_warp(query_heads + job.cache.heads);
  if (row >= job.out.rows) return;
  if (head < query_heads) {
    const TurnedHead query(row_of(job.queries, row) + head * size, job.query_gain, job, row);
    for (int i = lane(); i < size; i += kLanes) row_of(job.out, row)[head * size + i] = query[i];
    return;
  }
  const int kv_head = head - query_heads;
  const TurnedHead key(row_of(job.keys, row) + kv_head * size, job.key_gain, job, row);
  const float* value = row_of(job.values, row) + kv_head * size;
  std::uint16_t* cached = key_at(job.cache, kv_head, job.slots[row]);
  for (int i = lane(); i < job.cache.padded_head; i += kLanes) {
    cached[i] = narrow(i < size ? key[i] : 0);
    cached[job.cache.padded_head + i] = narrow(i < size ? value[i] : 0);
  }
}

__device__ float* share_of(const AttendSplits& job, int run, int head, int split) {
  return job.shares +
         ((std::int64_t{run} * heads_of(job.paged) + head) * job.splits + split) * (job.paged.cache.head_size + 2);
}

/// A warp for each head of a run, in a layer of the grid for each split.
__global__ void attend_splits(AttendSplits job) {
  const PagedQueries& paged = job.paged;
  const auto [index, head] = cell_of_warp(heads_of(paged));
  if (index >= paged.run_count) return;
  const QueryRun run = paged.runs[index];
  const int size = paged.cache.head_size;
  const int split = static_cast<int>(blockIdx.y);

  float query[kLaneChannels];
#pragma unroll
  for (int c = 0; c < kLaneChannels; ++c) {
    const int i = c * kLanes + lane();
    query[c] = i < size ? row_of(paged.queries, run.first_row)[head * size + i] / sqrtf(static_cast<float>(size)) : 0;
  }
  float sums[kLaneChannels] = {};
  float peak = -INFINITY;
  float total = 0;
  for (int token = split; token < run.visible; token += job.splits) {
    const std::uint16_t* key = key_of(paged, run, head, token);
    float score = 0;
#pragma unroll
    for (int c = 0; c < kLaneChannels; ++c) {
      if (const int i = c * kLanes + lane(); i < size) score += query[c] * widen(key[i]);
    }
    score = warp_sum(score);
    const float higher = fmaxf(peak, score);
    const float fading = expf(peak - higher);
    const float weight = expf(score - higher);
    peak = higher;
    total = total * fading + weight;
#pragma unroll
    for (int c = 0; c < kLaneChannels; ++c) {
      if (const int i = c * kLanes + lane(); i < size) {
        sums[c] = sums[c] * fading + weight * widen(key[paged.cache.padded_head + i]);
      }
    }
  }

  float* share = share_of(job, index, head, split);
#pragma unroll
  for (int c = 0; c < kLaneChannels; ++c) {
    if (const int i = c * kLanes + lane(); i < size) share[i] = sums[c];
  }
  if (lane() != 0) return;
  share[size] = peak;
  share[size + 1] = total;
}

__global__ void merge_splits(MergeSplits job) {
  const PagedQueries& paged = job.of.paged;
  const auto [index, column] = cell_of_thread(paged.out.columns);
  if (index >= paged.run_count) return;
  const int size = paged.cache.head_size;
  const auto [head, channel] = cell_at(column, size);
  float peak = -INFINITY;
  for (int split = 0; split < job.of.splits; ++split) peak = fmaxf(peak, share_of(job.of, index, head, split)[size]);
  float sum = 0;
  float total = 0;
  for (int split = 0; split < job.of.splits; ++split) {
    const float* share = share_of(job.of, index, head, split);
    const float fading = expf(share[size] - peak);
    sum += fading * share[channel];
    total += fading * share[size + 1];
  }
  row_of(paged.out, paged.runs[index].first_row)[column] = sum / total;
}

}  // namespace

cudaError_t start(const NormRopeCache& job, cudaStream_t stream) {
  return launch(norm_rope_cache, job, stream,
                blocks_for_warps(job.out.rows, job.out.columns / job.cache.head_size + job.cache.heads));
}

cudaError_t start(const AttendSplits& job, cudaStream_t stream) {
  return launch(attend_splits, job, stream, blocks_for_warps(job.paged.run_count, heads_of(job.paged)), job.splits);
}

cudaError_t start(const MergeSplits& job, cudaStream_t stream) {
  return launch(merge_splits, job, stream, blocks_for_threads(job.of.paged.run_count, job.of.paged.out.columns));
}

}  // namespace foveal::cuda
