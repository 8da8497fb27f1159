#include <algorithm>

#include "backend/cuda/cuda_backend.h"

namespace foveal::cuda {
namespace {

/// With fewer pairs for each expert, `Matvec` reads most experts once, and tiles would be all but empty.
constexpr int kLeastTiledPairs = Matvec::kMostRows / 2;

}  // namespace

void CudaBackend::route(Tensor logits, bool rescale, const Routing& out) {
  queue_->add(Route{view_of(logits), rescale, view_of(out.experts), view_of(out.weights)});
}

void CudaBackend::mix_experts(Tensor x, const Routing& routing, const Matrix& gate_and_up, const Matrix& down,
                              Tensor out) {
  const int chosen = routing.experts.columns;
  const int pairs = x.rows * chosen;
  PairGroups groups{.count = std::min(pairs, down.experts), .stride = PairGroups::kHeading + x.rows};
  groups.data = groups_.take<int>(*queue_, std::size_t{1} * groups.count * groups.stride);
  queue_->add(GroupPairs{view_of(routing.experts), pairs < down.experts, groups});

  const PackedWeights& first = weights_of(gate_and_up);
  const PackedWeights& second = weights_of(down);
  if (pairs < kLeastTiledPairs * down.experts) {
    const View hidden = hidden_.rows(*queue_, pairs, first.outputs);
    const View results = sums_.rows(*queue_, pairs, second.outputs);
    queue_->add(Matvec{padded(view_of(x), first.inputs), first, Epilogue::kNone, hidden, groups, chosen});
    queue_->add(Matvec{padded(hidden, second.inputs), second, Epilogue::kNone, results, groups});
    return queue_->add(SumExperts{results, view_of(routing.weights), view_of(out)});
  }

  // Only the GPU knows each expert's number of pairs. However they fall, so many tiles hold them, so the host need
  // not wait to learn it.
  RowTiles tiles{.count = pairs / RowTiles::kRows + down.experts};
  const int rows = tiles.count * RowTiles::kRows;
  tiles.experts = tiles_.take<int>(*queue_, std::size_t{1} * tiles.count + rows + pairs);
  int* tokens = tiles.experts + tiles.count;
  int* places = tokens + rows;
  queue_->add(TilePairs{groups, chosen, tiles, tokens, places});

  const View sums = sums_.rows(*queue_, rows, 2 * first.outputs);
  const View hidden = hidden_.rows(*queue_, rows, first.outputs);
  multiply_tiles(view_of(x), tokens, first, tiles, sums);
  queue_->add(FinishProduct{sums, first, Epilogue::kNone, hidden});
  const View results = sums_.rows(*queue_, rows, second.outputs);
  multiply_tiles(hidden, nullptr, second, tiles, results);
  queue_->add(SumExperts{results, view_of(routing.weights), view_of(out), places});
}

}  // namespace foveal::cuda
