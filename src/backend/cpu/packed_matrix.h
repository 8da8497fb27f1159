#pragma once

#include <vector>

#include "backend/cpu/kernels.h"
#include "backend/matrix.h"
#include "base/memory.h"

namespace foveal::cpu {

/// Weights as panels of a few columns, each contiguous. A gated panel is half gate columns and half up columns.
struct PackedMatrix final : Matrix {
  PackedMatrix(const MatrixSource& source, const MatmulKernels& matmul_kernels);

  std::byte* panel(int index) const { return memory.get() + index * panel_bytes; }

  /// The source's row behind a column of a panel, or -1 for padding.
  int source_row(int panel_index, int column) const;

  const MatmulKernels& kernels;
  int padded_inputs;
  int groups;
  int outputs_per_panel;
  int panels;
  std::size_t panel_bytes;
  Memory memory;
  std::vector<float> input_scales;  ///< What each input is multiplied by. Its weights were divided by it.
  std::vector<float> bias;          ///< In the order of the panels' columns, or empty.
};

}  // namespace foveal::cpu
