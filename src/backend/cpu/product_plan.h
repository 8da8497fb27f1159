#pragma once

#include <atomic>
#include <span>
#include <vector>

#include "backend/cpu/packed_matrix.h"
#include "backend/cpu/row_runs.h"
#include "platform/thread_pool.h"

namespace foveal::cpu {

inline constexpr int kMostTaskRows = 384;

/// How one product is divided: into blocks of rows, and each of those into tasks of a few panels. It keeps its memory
/// from call to call.
class ProductPlan {
 public:
  /// `count` panels that lie `apart`. With `side_by_side`, they are `kStreams`, and the block has one row.
  struct Task {
    const RowRun& block;
    int first_panel;
    int count;
    int apart;
    bool side_by_side;
  };

  void make(std::span<const RowRun> runs, const PackedMatrix& matrix, const ThreadPool& pool);

  int tasks() const { return static_cast<int>(blocks_.size()) * tasks_per_block_; }
  Task task(int index) const;
  const RowRun& block_of_row(int row) const;

  /// So many threads share each task, by its groups of inputs. With several, a task is one row times one panel.
  int parts() const { return parts_; }
  /// Counts one of the task's parts as done, and says whether it was the last.
  bool finish_part(int task) { return ++std::atomic_ref(parts_done_[task]) == parts_; }

 private:
  std::vector<RowRun> blocks_;
  int panels_ = 0;
  int task_panels_ = 0;
  int tasks_per_block_ = 0;
  /// So many neighbouring tasks read `kStreams` runs of panels from end to end. 0 if tasks take neighbouring panels.
  int band_tasks_ = 0;
  int parts_ = 1;
  std::vector<int> parts_done_;
};

}  // namespace foveal::cpu
