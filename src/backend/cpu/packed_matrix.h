#pragma once

#include <memory>
#include <optional>

#include "backend/cpu/formats.h"

namespace foveal::cpu {

/// Weights of one format as panels of a few columns, each contiguous. A gated panel is half gate columns and half up
/// columns. One run of bytes holds, for each expert, a number for each input, then the bias, then the panels.
struct PackedMatrix final : Matrix {
  /// Has the layout, and no memory yet.
  PackedMatrix(const MatrixSource& source, const Kernels& all_kernels, Precision precision);

  std::span<const std::byte> packed() const override { return {memory, experts * expert_bytes()}; }

  /// One row of the expert's inputs, with what must be done to them.
  InputRow input_row(int expert, const float* values) const;
  /// In the order of the panel's columns, or null.
  const float* bias(int panel_index) const {
    const auto* numbers = reinterpret_cast<const float*>(memory);
    return biases == 0 ? nullptr : numbers + padded_inputs + panel_index * kernels.panel_columns;
  }
  const std::byte* panel(int expert, int index) const { return start(expert) + panel_offset(index); }

  const std::byte* start(int expert) const { return memory + expert * expert_bytes(); }
  std::size_t expert_bytes() const { return panel_offset(panels); }
  std::size_t panel_offset(int index) const;
  /// The source's row behind a column of a panel, or -1 for padding.
  int source_row(int panel_index, int column) const;

  const GroupedKernels* grouped;  ///< Null unless the weights keep the codes that they came with.
  std::string_view format_name;
  const MatmulKernels& kernels;
  StepLayout steps;
  bool is_shuffled;  ///< The panels have the inputs in another order.
  int padded_inputs;
  int groups;
  int outputs_per_panel;
  int panels;
  int biases;
  std::size_t panel_bytes;
  const std::byte* memory = nullptr;
};

/// A file may give the parts of one matrix different formats, such as more bits for the values than for the queries.
/// Neighbours of one format are packed together. Their outputs lie side by side, and their bytes end to end.
struct StackedMatrix final : Matrix {
  StackedMatrix(const MatrixSource& source, const Kernels& kernels, Precision precision);

  /// One source for each of `stack`.
  static std::vector<MatrixSource> divide(const MatrixSource& source, Precision precision);

  std::span<const std::byte> packed() const override;
  void place_at(std::shared_ptr<const std::byte> start);

  std::vector<PackedMatrix> stack;
  std::shared_ptr<const std::byte> memory;
};

}  // namespace foveal::cpu
