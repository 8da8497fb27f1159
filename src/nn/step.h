#pragma once

#include <optional>

#include "backend/backend.h"
#include "nn/arena.h"
#include "parallel/communicator.h"

namespace foveal {

/// What a layer needs besides its weights and its input: where to compute, and where its rows lie.
struct Step {
  Backend& backend;
  Arena& arena;
  Communicator& ranks;

  KvCache* cache = nullptr;
  Paging paging;
  std::span<const int> slots;  ///< Where each row's key and value go.
  Tensor rotation;             ///< Each row's RoPE cosines and sines.
  Tensor partial;              ///< Holds a `Partial` until the next norm, which may be the next layer's.
  Tensor states;               ///< Of the recurrent layers: a row for each slot, with the layers side by side.
  std::span<const StateRun> state_runs;
  /// Set in the last layer. The mixer then gives only these rows, and `paging` describes them.
  std::optional<std::span<const int>> only_rows;

  bool wants_no_rows() const { return only_rows && only_rows->empty(); }

  Tensor wanted_rows_of(Tensor x) {
    if (!only_rows) return x;
    const Tensor wanted = arena.take(static_cast<int>(only_rows->size()), x.columns);
    backend.gather_rows(x, *only_rows, wanted);
    return wanted;
  }
};

}  // namespace foveal
