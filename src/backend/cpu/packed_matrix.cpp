#include "backend/cpu/packed_matrix.h"

#include <algorithm>

#include "base/units.h"

namespace foveal::cpu {
namespace {

/// Null unless all parts have one format, and each expert's parts have their inputs in one order.
const GroupedKernels* kernels_for_groups(const MatrixSource& source, const Kernels& kernels, Precision precision) {
  const std::optional<GroupLayout>& first = source.parts.front().grouping;
  if (!first || !keeps_groups(precision, source.role)) return nullptr;
  const std::size_t per_expert = source.parts.size() / source.experts;
  for (std::size_t i = 0; i < source.parts.size(); ++i) {
    const std::optional<GroupLayout>& own = source.parts[i].grouping;
    if (!own || own->format != first->format || own != source.parts[i - i % per_expert].grouping) return nullptr;
  }
  return find_grouped(kernels, first->format);
}

StepLayout lay_out_steps(const GroupFormat& format, int columns) {
  using enum GroupFormat::Steps;
  const int groups = kSuperBlock / format.group;
  const int step_bytes = columns * (format.steps == kTwoLevel ? 2 + groups : groups * (format.steps == kHalf ? 2 : 4));
  const int offset_bytes = format.steps == kFloat ? columns * groups : step_bytes;
  return {format.steps, format.has_offsets, format.group, step_bytes,
          step_bytes + (format.has_offsets ? offset_bytes : 0)};
}

int widest_row(const MatrixSource& source) {
  int width = 0;
  for (const LazyTensor& part : source.parts) width = std::max(width, part.grouping ? part.grouping->width : 0);
  return width;
}

bool has_places(const LazyTensor& part) { return part.grouping && part.grouping->places; }

}  // namespace

const GroupedKernels* find_grouped(const Kernels& kernels, const GroupFormat& format) {
  const bool is_centred = format.has_offsets || format.is_non_linear || format.zero == 1 << (format.bits - 1);
  // Only float32 steps may be shared by several runs.
  const int run = format.steps == GroupFormat::Steps::kFloat ? std::min(format.group, 32) : format.group;
  const auto* found = std::ranges::find_if(kernels.grouped.kinds, [&](const GroupedKernels& own) {
    return own.matmul.weight_bits == format.bits && own.run == run && own.is_non_linear == format.is_non_linear;
  });
  return is_centred && found != std::end(kernels.grouped.kinds) ? found : nullptr;
}

PackedMatrix::PackedMatrix(const MatrixSource& source, const Kernels& all_kernels, Precision precision)
    : Matrix(source),
      grouped(kernels_for_groups(source, all_kernels, precision)),
      format_name(grouped != nullptr ? kGroupedName : format_of(precision, source.role).name),
      kernels(grouped != nullptr ? grouped->matmul : all_kernels.*format_of(precision, source.role).kernels),
      steps{.bytes = kernels.panel_columns * int{sizeof(float)}},
      is_shuffled(grouped != nullptr && std::ranges::any_of(source.parts, has_places)),
      padded_inputs(round_up(grouped != nullptr ? widest_row(source) : inputs, kInputUnit)),
      groups(ceil_div(padded_inputs, kernels.group)),
      outputs_per_panel(source.gated ? kernels.panel_columns / 2 : kernels.panel_columns),
      panels(ceil_div(outputs, outputs_per_panel)),
      biases(source.bias.empty() ? 0 : round_up(panels * kernels.panel_columns, kInputUnit)) {
  if (const auto& layout = source.parts.front().grouping; layout && grouped != nullptr) {
    steps = lay_out_steps(layout->format, kernels.panel_columns);
  }
  panel_bytes = std::size_t{1} * groups * steps.bytes + kernels.panel_columns * padded_inputs * kernels.weight_bits / 8;
  if (grouped != nullptr) panel_bytes = round_up<std::size_t>(panel_bytes, 64);
}

InputRow PackedMatrix::input_row(int expert, const float* values) const {
  return {values, inputs, grouped == nullptr ? reinterpret_cast<const float*>(start(expert)) : nullptr,
          is_shuffled ? reinterpret_cast<const std::int32_t*>(start(expert)) : nullptr};
}

std::size_t PackedMatrix::panel_offset(int index) const {
  return (padded_inputs + biases) * sizeof(float) + index * panel_bytes;
}

int PackedMatrix::source_row(int panel_index, int column) const {
  const int output = panel_index * outputs_per_panel + column % outputs_per_panel;
  return output < outputs ? column / outputs_per_panel * outputs + output : -1;
}

StackedMatrix::StackedMatrix(const MatrixSource& source, const Kernels& kernels, Precision precision) : Matrix(source) {
  for (const MatrixSource& alike : divide(source, precision)) stack.emplace_back(alike, kernels, precision);
}

std::vector<MatrixSource> StackedMatrix::divide(const MatrixSource& source, Precision precision) {
  if (source.gated || source.experts > 1 || !keeps_groups(precision, source.role)) return {source};
  std::vector<MatrixSource> all;
  auto bias = source.bias.begin();
  for (const LazyTensor& part : source.parts) {
    if (all.empty() || all.back().parts.back().grouping != part.grouping) all.push_back({.role = source.role});
    all.back().parts.push_back(part);
    if (source.bias.empty()) continue;
    all.back().bias.insert(all.back().bias.end(), bias, bias + part.rows);
    bias += part.rows;
  }
  return all;
}

std::span<const std::byte> StackedMatrix::packed() const {
  std::size_t bytes = 0;
  for (const PackedMatrix& matrix : stack) bytes += matrix.packed().size();
  return {memory.get(), bytes};
}

void StackedMatrix::place_at(std::shared_ptr<const std::byte> start) {
  memory = std::move(start);
  const std::byte* next = memory.get();
  for (PackedMatrix& matrix : stack) {
    matrix.memory = next;
    next += matrix.packed().size();
  }
}

}  // namespace foveal::cpu
