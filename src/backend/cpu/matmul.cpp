#include <algorithm>

#include "backend/cpu/cpu_backend.h"
#include "backend/cpu/packed_matrix.h"
#include "base/units.h"

namespace foveal::cpu {
namespace {

/// A task's rows should stay in the second-level cache from panel to panel, yet be enough to pay for fetching one.
int rows_per_task(int rows, const PackedMatrix& matrix) {
  constexpr int kCachedBytes = 512 << 10;
  const int most = std::clamp(kCachedBytes / (matrix.padded_inputs * matrix.kernels.input_bytes), 96, 384);
  return round_up(ceil_div(rows, ceil_div(rows, most)), matrix.kernels.tile_rows);
}

/// With one tile of rows a task only waits for memory, and each starts without its weights prefetched, so they are
/// long.
int panels_per_task(int rows, const PackedMatrix& matrix, int threads) {
  constexpr int kLeastColumns = 64;
  constexpr int kTasksPerThread = 8;
  const int least = kLeastColumns / matrix.kernels.panel_columns;
  return rows > matrix.kernels.tile_rows ? least : std::max(least, matrix.panels / (kTasksPerThread * threads));
}

Epilogue epilogue_of(Activation activation) {
  switch (activation) {
    case Activation::kGeluTanh:
      return Epilogue::kGeluTanh;
    case Activation::kGeluErf:
      return Epilogue::kGeluErf;
    case Activation::kNone:
      break;
  }
  return Epilogue::kNone;
}

}  // namespace

void CpuBackend::matmul(Tensor x, const Matrix& weights, Activation activation, Tensor out) {
  multiply(x, static_cast<const PackedMatrix&>(weights), epilogue_of(activation), out);
}

void CpuBackend::gated_matmul(Tensor x, const Matrix& gate_and_up, Tensor out) {
  multiply(x, static_cast<const PackedMatrix&>(gate_and_up), Epilogue::kSiluGate, out);
}

QuantizedRows CpuBackend::quantize(Tensor x, const PackedMatrix& matrix) {
  const std::size_t groups = static_cast<std::size_t>(x.rows) * matrix.groups;
  const std::size_t value_bytes = groups * matrix.kernels.group * matrix.kernels.input_bytes;
  std::byte* memory = shared_scratch_.at_least(value_bytes + groups * sizeof(GroupScale));
  const QuantizedRows rows{memory, reinterpret_cast<GroupScale*>(memory + value_bytes), x.rows, matrix.padded_inputs};
  for_rows(x.rows,
           [&](int row) { matrix.kernels.quantize_row(x.row(row), matrix.input_scales(), x.columns, rows, row); });
  return rows;
}

void CpuBackend::multiply(Tensor x, const PackedMatrix& matrix, Epilogue epilogue, Tensor out) {
  invariant(x.columns == matrix.inputs && out.columns == matrix.outputs && x.rows == out.rows);
  if (x.rows == 0) return;
  const int weight_rows = epilogue == Epilogue::kSiluGate ? 2 * matrix.outputs : matrix.outputs;
  const Profiler::Timer timer(profiler_, {.name = "matmul",
                                          .format = matrix.format_name,
                                          .rows = x.rows,
                                          .shape = {matrix.inputs, weight_rows},
                                          .operations = 2.0 * x.rows * matrix.inputs * weight_rows,
                                          .bytes = static_cast<double>(matrix.packed().size())});
  const QuantizedRows input = quantize(x, matrix);
  const int columns = matrix.kernels.panel_columns;
  const int task_rows = rows_per_task(x.rows, matrix);
  const int task_panels = panels_per_task(x.rows, matrix, threads());
  const int tasks_across = ceil_div(matrix.panels, task_panels);
  const auto scratch = thread_scratch(sizeof(float) * task_rows * columns);

  pool().run(ceil_div(x.rows, task_rows) * tasks_across, [&](int task, int thread) {
    const int first_row = task / tasks_across * task_rows;
    const int first_panel = task % tasks_across * task_panels;
    for (int panel = first_panel; panel < std::min(matrix.panels, first_panel + task_panels); ++panel) {
      const int first_output = panel * matrix.outputs_per_panel;
      matrix.kernels.multiply({.input = input,
                               .first_row = first_row,
                               .rows = std::min(task_rows, x.rows - first_row),
                               .panel = matrix.panel(panel),
                               .bias = matrix.bias(panel),
                               .epilogue = epilogue,
                               .sums = reinterpret_cast<float*>(scratch(thread)),
                               .out = out.row(first_row) + first_output,
                               .out_stride = out.stride,
                               .out_columns = std::min(matrix.outputs_per_panel, matrix.outputs - first_output)});
    }
  });
}

}  // namespace foveal::cpu
