#include "backend/cpu/product_plan.h"

#include <algorithm>

namespace foveal::cpu {
namespace {

/// A block's rows should stay in the second-level cache from panel to panel, yet be enough to pay for fetching one.
int most_rows_in_block(int rows, const PackedMatrix& matrix, int wanted_tasks) {
  constexpr int kCachedBytes = 512 << 10;
  constexpr int kLeastRows = 24;
  const int cached = std::clamp(kCachedBytes / (matrix.groups * matrix.kernels.input_group_bytes), 96, kMostTaskRows);
  return std::clamp(rows / ceil_div(wanted_tasks, matrix.panels), kLeastRows, cached);
}

/// A narrow matrix has too few panels to give every thread the same work. Cutting them costs a little, so it must save
/// a fifth of the time.
int parts_of_a_panel(int panels, const PackedMatrix& matrix, int threads) {
  constexpr int kLeastPartBytes = 16 << 10;
  const int most = std::min({4, matrix.groups, static_cast<int>(matrix.panel_bytes / kLeastPartBytes)});
  const auto time = [&](int parts) { return ceil_div(panels * parts, threads) * ceil_div(matrix.groups, parts); };
  int best = 1;
  for (int parts = 2; parts <= most; ++parts) {
    if (5 * time(parts) <= 4 * time(best)) best = parts;
  }
  return best;
}

}  // namespace

void ProductPlan::make(std::span<const RowRun> runs, const PackedMatrix& matrix, const ThreadPool& pool) {
  const int rows = runs.back().first + runs.back().rows;
  const int most = most_rows_in_block(rows, matrix, 2 * pool.ample_tasks());
  blocks_.clear();
  blocks_.reserve(rows);
  for (const RowRun& run : runs) {
    const int even = round_up(ceil_div(run.rows, ceil_div(run.rows, most)), matrix.kernels.tile_rows);
    for (int done = 0, step = std::min(even, kMostTaskRows); done < run.rows; done += step) {
      blocks_.push_back({run.expert, run.first + done, std::min(step, run.rows - done)});
    }
  }

  panels_ = matrix.panels;
  const int all_panels = panels_ * static_cast<int>(blocks_.size());
  const bool has_streams =
      matrix.kernels.multiply_row != nullptr && std::ssize(blocks_) == rows && all_panels >= kStreams * 4 * pool.size();
  task_panels_ = has_streams ? kStreams : std::clamp(all_panels / (4 * pool.ample_tasks()), 1, 4);
  tasks_per_block_ = ceil_div(panels_, task_panels_);
  // A band is one thread's share, so that the streams go on from each task into the next.
  band_tasks_ = has_streams ? std::min(tasks_per_block_, ceil_div(tasks(), pool.size())) : 0;
  parts_ = std::ssize(blocks_) == rows && task_panels_ == 1 ? parts_of_a_panel(all_panels, matrix, pool.size()) : 1;
  if (parts_ > 1) parts_done_.assign(tasks(), 0);
}

ProductPlan::Task ProductPlan::task(int index) const {
  const RowRun& block = blocks_[index / tasks_per_block_];
  const int place = index % tasks_per_block_;
  const int whole_tasks = panels_ / kStreams;
  if (band_tasks_ == 0 || place >= whole_tasks) {
    return {block, place * task_panels_, std::min(task_panels_, panels_ - place * task_panels_), 1, false};
  }
  const int band_start = place / band_tasks_ * band_tasks_;
  return {block, band_start * kStreams + place % band_tasks_, kStreams, std::min(band_tasks_, whole_tasks - band_start),
          true};
}

const RowRun& ProductPlan::block_of_row(int row) const {
  return *std::prev(std::ranges::upper_bound(blocks_, row, {}, &RowRun::first));
}

}  // namespace foveal::cpu
