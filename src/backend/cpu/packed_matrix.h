#pragma once

#include <memory>

#include "backend/cpu/formats.h"

namespace foveal::cpu {

/// Weights as panels of a few columns, each contiguous. A gated panel is half gate columns and half up columns.
/// One run of bytes holds, for each expert, the input scales, then the bias, then the panels.
struct PackedMatrix final : Matrix {
  /// Has the layout, and no memory yet.
  PackedMatrix(const MatrixSource& source, const Kernels& all_kernels, Format format);

  std::span<const std::byte> packed() const override { return {memory.get(), experts * expert_bytes()}; }

  /// What each input is multiplied by. Its weights were divided by it.
  const float* input_scales(int expert) const { return reinterpret_cast<const float*>(start(expert)); }
  /// In the order of the panel's columns, or null.
  const float* bias(int panel_index) const {
    return biases == 0 ? nullptr : input_scales(0) + padded_inputs + panel_index * kernels.panel_columns;
  }
  const std::byte* panel(int expert, int index) const { return start(expert) + panel_offset(index); }

  const std::byte* start(int expert) const { return memory.get() + expert * expert_bytes(); }
  std::size_t expert_bytes() const { return panel_offset(panels); }
  std::size_t panel_offset(int index) const;
  /// The source's row behind a column of a panel, or -1 for padding.
  int source_row(int panel_index, int column) const;

  std::string_view format_name;
  const MatmulKernels& kernels;
  int padded_inputs;
  int groups;
  int outputs_per_panel;
  int panels;
  int biases;
  std::size_t panel_bytes;
  std::shared_ptr<const std::byte> memory;
};

}  // namespace foveal::cpu
