#include "backend/cuda/kernels/device.cuh"

namespace foveal::cuda {
namespace {

/// How many experts beat this one. Of equal logits the first wins, and NaN loses, so no two have the same place.
__device__ int place_of(const float* logits, int count, int expert) {
  const float own = fmaxf(logits[expert], -INFINITY);
  int place = 0;
  for (int other = 0; other < count; ++other) {
    const float logit = fmaxf(logits[other], -INFINITY);
    place += logit > own || (logit == own && other < expert) ? 1 : 0;
  }
  return place;
}

/// A warp for each row.
__global__ void route(Route job) {
  const int row = cell_of_warp(1).row;
  if (row >= job.logits.rows) return;
  const float* logits = row_of(job.logits, row);
  float* weights = row_of(job.weights, row);
  const int count = job.logits.columns;
  const int chosen = job.experts.columns;

  float peak = -INFINITY;
  for (int expert = lane(); expert < count; expert += kLanes) peak = fmaxf(peak, logits[expert]);
  peak = warp_max(peak);
  float total = 0;
  for (int expert = lane(); expert < count; expert += kLanes) {
    const int place = place_of(logits, count, expert);
    const float weight = expf(logits[expert] - peak);
    if (place < chosen || !job.rescale) total += weight;
    if (place >= chosen) continue;
    row_of(job.experts, row)[place] = static_cast<float>(expert);
    weights[place] = weight;
  }
  total = warp_sum(total);
  __syncwarp();
  for (int place = lane(); place < chosen; place += kLanes) weights[place] /= total;
}

/// A warp for each group.
__global__ void group_pairs(GroupPairs job) {
  const int index = cell_of_warp(1).row;
  if (index >= job.groups.count) return;
  const auto expert_of = [&](int pair) {
    return static_cast<int>(row_of(job.experts, pair / job.experts.columns)[pair % job.experts.columns]);
  };
  const int pairs = job.experts.rows * job.experts.columns;
  const int expert = job.by_pair ? expert_of(index) : index;
  int* group = job.groups.data + std::int64_t{index} * job.groups.stride;
  int* members = group + PairGroups::kHeading;

  int count = 0;
  for (int first = 0; first < pairs; first += kLanes) {
    const int pair = first + lane();
    const bool belongs = pair < pairs && expert_of(pair) == expert;
    const unsigned lanes = __ballot_sync(kAllLanes, belongs);
    if (belongs) members[count + __popc(lanes & ((1U << lane()) - 1))] = pair;
    count += __popc(lanes);
  }
  __syncwarp();
  if (lane() != 0) return;
  group[0] = expert;
  group[1] = job.by_pair && members[0] != index ? 0 : count;
}

/// A warp for each tile, and a lane for each of its rows.
__global__ void tile_pairs(TilePairs job) {
  static_assert(RowTiles::kRows == kLanes);
  const int tile = cell_of_warp(1).row;
  if (tile >= job.tiles.count) return;
  int expert = -1;
  int pair = -1;
  for (int index = 0, before = 0; index < job.groups.count && expert < 0; ++index) {
    const int* group = job.groups.data + std::int64_t{index} * job.groups.stride;
    const int first = (tile - before) * RowTiles::kRows;
    before += (group[1] + RowTiles::kRows - 1) / RowTiles::kRows;
    if (tile >= before) continue;
    expert = group[0];
    if (first + lane() < group[1]) pair = group[PairGroups::kHeading + first + lane()];
  }
  const int row = tile * RowTiles::kRows + lane();
  job.tokens[row] = pair >= 0 ? pair / job.chosen : -1;
  if (pair >= 0) job.places[pair] = row;
  if (lane() == 0) job.tiles.experts[tile] = expert;
}

__global__ void sum_experts(SumExperts job) {
  const auto [row, column] = cell_of_thread(job.out.columns);
  if (row >= job.out.rows) return;
  float sum = 0;
  for (int choice = 0; choice < job.weights.columns; ++choice) {
    const int pair = row * job.weights.columns + choice;
    sum +=
        row_of(job.weights, row)[choice] * row_of(job.pairs, job.places != nullptr ? job.places[pair] : pair)[column];
  }
  row_of(job.out, row)[column] = sum;
}

}  // namespace

cudaError_t start(const Route& job, cudaStream_t stream) {
  return launch(route, job, stream, blocks_for_warps(job.logits.rows));
}

cudaError_t start(const GroupPairs& job, cudaStream_t stream) {
  return launch(group_pairs, job, stream, blocks_for_warps(job.groups.count));
}

cudaError_t start(const TilePairs& job, cudaStream_t stream) {
  return launch(tile_pairs, job, stream, blocks_for_warps(job.tiles.count));
}

cudaError_t start(const SumExperts& job, cudaStream_t stream) {
  return launch(sum_experts, job, stream, blocks_for_threads(job.out.rows, job.out.columns));
}

}  // namespace foveal::cuda
