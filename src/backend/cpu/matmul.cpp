#include <algorithm>

#include "backend/cpu/cpu_backend.h"
#include "backend/cpu/packed_matrix.h"
#include "base/units.h"

namespace foveal::cpu {
namespace {

/// Where each block's quantised rows lie: together, so that they share no set of a cache.
class QuantizedBlocks {
 public:
  QuantizedBlocks(const PackedMatrix& matrix, int rows, Scratch& scratch)
      : matrix_(matrix),
        row_bytes_(std::size_t{1} * matrix.groups * matrix.kernels.input_group_bytes),
        values_(scratch.at_least(rows * (row_bytes_ + matrix.groups * sizeof(GroupScale)))),
        scales_(reinterpret_cast<GroupScale*>(values_ + rows * row_bytes_)) {}

  QuantizedRows of(const RowRun& block) const {
    return {values_ + block.first * row_bytes_, scales_ + std::ptrdiff_t{block.first} * matrix_.groups, block.rows,
            matrix_.padded_inputs};
  }

 private:
  const PackedMatrix& matrix_;
  std::size_t row_bytes_;
  std::byte* values_;
  GroupScale* scales_;
};

Epilogue epilogue_of(Activation activation) {
  switch (activation) {
    case Activation::kGeluTanh:
      return Epilogue::kGeluTanh;
    case Activation::kGeluErf:
      return Epilogue::kGeluErf;
    case Activation::kSilu:
      return Epilogue::kSilu;
    case Activation::kNone:
      break;
  }
  return Epilogue::kNone;
}

}  // namespace

void CpuBackend::matmul(Tensor x, const Matrix& weights, Activation activation, Tensor out) {
  multiply_all(x, weights, epilogue_of(activation), out);
}

void CpuBackend::gated_matmul(Tensor x, const Matrix& gate_and_up, Tensor out) {
  multiply_all(x, gate_and_up, Epilogue::kSiluGate, out);
}

void CpuBackend::multiply_all(Tensor x, const Matrix& weights, Epilogue epilogue, Tensor out) {
  invariant(x.rows == out.rows);
  const RowRun all{.rows = x.rows};
  if (x.rows > 0) multiply({"matmul", x.rows, x, {&all, 1}}, weights, epilogue, out);
}

void CpuBackend::multiply(const Inputs& inputs, const Matrix& weights, Epilogue epilogue, Tensor out) {
  invariant(inputs.x.columns == weights.inputs && out.columns == weights.outputs);
  int first = 0;
  for (const PackedMatrix& matrix : static_cast<const StackedMatrix&>(weights).stack) {
    multiply_alike(inputs, matrix, epilogue, out.slice_columns(first, matrix.outputs));
    first += matrix.outputs;
  }
}

void CpuBackend::multiply_alike(const Inputs& inputs, const PackedMatrix& matrix, Epilogue epilogue, Tensor out) {
  const int weight_rows = epilogue == Epilogue::kSiluGate ? 2 * matrix.outputs : matrix.outputs;
  const Profiler::Timer timer(profiler_, {.name = inputs.operation,
                                          .format = matrix.format_name,
                                          .rows = inputs.tokens,
                                          .shape = {matrix.inputs, weight_rows},
                                          .operations = 2.0 * out.rows * matrix.inputs * weight_rows,
                                          .bytes = static_cast<double>(inputs.runs.size() * matrix.expert_bytes())});
  ProductPlan& plan = product_plan_;
  plan.make(inputs.runs, matrix, pool());
  const QuantizedBlocks quantized(matrix, out.rows, shared_scratch_);
  // With fewer rows than threads, the threads share each row.
  const int piece = out.rows < threads() ? 4 * matrix.kernels.group : matrix.padded_inputs;
  const int pieces = ceil_div(matrix.padded_inputs, piece);
  pool().for_each(out.rows * pieces, 16 * piece, [&](int item) {
    const int row = item / pieces;
    const int first = item % pieces * piece;
    const RowRun& block = plan.block_of_row(row);
    const float* values = inputs.x.row(inputs.picks.empty() ? row : inputs.picks[row]);
    matrix.kernels.quantize_row(matrix.input_row(block.expert, values), first, first + piece, quantized.of(block),
                                row - block.first);
  });

  const auto scratch = thread_scratch(sizeof(float) * kMostTaskRows * matrix.kernels.panel_columns);
  const std::size_t task_terms = plan.parts() > 1 ? 2 * matrix.groups * matrix.kernels.panel_columns : 0;
  auto* all_terms = reinterpret_cast<float*>(term_scratch_.at_least(sizeof(float) * task_terms * plan.tasks()));
  pool().run(plan.tasks() * plan.parts(), [&](int number, int thread) {
    const auto [index, part] = std::div(number, plan.parts());
    const ProductPlan::Task task = plan.task(index);
    const auto product = [&](int place, int stream) {
      const int panel = task.first_panel + place * task.apart;
      const int first_output = panel * matrix.outputs_per_panel;
      return PanelProduct{.input = quantized.of(task.block),
                          .panel = matrix.panel(task.block.expert, panel),
                          .bias = matrix.bias(panel),
                          .epilogue = epilogue,
                          .sums = reinterpret_cast<float*>(scratch(thread)) + stream * matrix.kernels.panel_columns,
                          .out = out.row(task.block.first) + first_output,
                          .out_stride = out.stride,
                          .out_columns = std::min(matrix.outputs_per_panel, matrix.outputs - first_output),
                          .steps = matrix.steps};
    };
    if (plan.parts() > 1) {
      const auto first_group = [&](int of_part) { return matrix.groups * of_part / plan.parts(); };
      float* terms = all_terms + index * task_terms;
      matrix.kernels.find_terms(product(0, 0), first_group(part), first_group(part + 1), terms);
      if (plan.finish_part(index)) matrix.kernels.add_terms(product(0, 0), terms);
      return;
    }
    if (task.side_by_side) {
      PanelProduct products[kStreams];
      for (int s = 0; s < kStreams; ++s) products[s] = product(s, s);
      return matrix.kernels.multiply_row(products);
    }
    for (int place = 0; place < task.count; ++place) matrix.kernels.multiply(product(place, 0));
  });
}

}  // namespace foveal::cpu
