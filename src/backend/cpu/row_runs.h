#pragma once

#include <span>
#include <vector>

#include "backend/backend.h"

namespace foveal::cpu {

/// Neighbouring rows of a product's output that share one expert's weights.
struct RowRun {
  int expert = 0;
  int first = 0;
  int rows = 0;
};

/// A row for each choice of each token, ordered by expert. It keeps its memory from call to call.
struct ExpertRows {
  void sort(const Routing& routing, int experts);

  std::vector<RowRun> runs;  ///< Of the experts that were chosen.
  std::vector<int> tokens;   ///< For each row.
  std::vector<int> rows;     ///< For each choice of each token.

 private:
  std::vector<int> next_row_;
};

}  // namespace foveal::cpu
