#include <algorithm>

#include "backend/cpu/cpu_backend.h"
#include "backend/cpu/packed_matrix.h"
#include "base/units.h"

namespace foveal::cpu {
namespace {

constexpr int kMostTaskRows = 384;

/// A task's rows should stay in the second-level cache from panel to panel, yet be enough to pay for fetching one.
int rows_per_task(int rows, const PackedMatrix& matrix) {
  constexpr int kCachedBytes = 512 << 10;
  const int most = std::clamp(kCachedBytes / (matrix.padded_inputs * matrix.kernels.input_bytes), 96, kMostTaskRows);
  return std::min(kMostTaskRows, round_up(ceil_div(rows, ceil_div(rows, most)), matrix.kernels.tile_rows));
}

void cut_into_blocks(std::span<const RowRun> runs, int rows, const PackedMatrix& matrix, std::vector<RowRun>& blocks) {
  blocks.clear();
  blocks.reserve(rows);
  for (const RowRun& run : runs) {
    const int most = rows_per_task(run.rows, matrix);
    for (int done = 0; done < run.rows; done += most) {
      blocks.push_back({run.expert, run.first + done, std::min(most, run.rows - done)});
    }
  }
}

/// With one tile of rows a task only waits for memory, and each starts without its weights prefetched, so they are
/// long.
int panels_per_task(int rows, int blocks, const PackedMatrix& matrix, int threads) {
  constexpr int kLeastColumns = 64;
  constexpr int kTasksPerThread = 8;
  const int least = kLeastColumns / matrix.kernels.panel_columns;
  if (rows > matrix.kernels.tile_rows) return least;
  const int panels = std::max(least, matrix.panels / ceil_div(kTasksPerThread * threads, blocks));
  const bool fills_streams = rows == 1 && matrix.panels * blocks >= kStreams * threads;
  return fills_streams ? round_up(panels, kStreams) : panels;
}

/// Where each block's quantised rows lie: together, so that they share no set of a cache.
class QuantizedBlocks {
 public:
  QuantizedBlocks(const PackedMatrix& matrix, int rows, Scratch& scratch)
      : matrix_(matrix),
        row_bytes_(std::size_t{1} * matrix.groups * matrix.kernels.group * matrix.kernels.input_bytes),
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
  const auto& matrix = static_cast<const PackedMatrix&>(weights);
  invariant(inputs.x.columns == matrix.inputs && out.columns == matrix.outputs);
  const int weight_rows = epilogue == Epilogue::kSiluGate ? 2 * matrix.outputs : matrix.outputs;
  const Profiler::Timer timer(profiler_, {.name = inputs.operation,
                                          .format = matrix.format_name,
                                          .rows = inputs.tokens,
                                          .shape = {matrix.inputs, weight_rows},
                                          .operations = 2.0 * out.rows * matrix.inputs * weight_rows,
                                          .bytes = static_cast<double>(inputs.runs.size() * matrix.expert_bytes())});
  std::vector<RowRun>& blocks = row_blocks_;
  cut_into_blocks(inputs.runs, out.rows, matrix, blocks);
  const QuantizedBlocks quantized(matrix, out.rows, shared_scratch_);
  for_rows(out.rows, [&](int row) {
    const RowRun& block = *std::prev(std::ranges::upper_bound(blocks, row, {}, &RowRun::first));
    matrix.kernels.quantize_row(inputs.x.row(inputs.picks.empty() ? row : inputs.picks[row]),
                                matrix.input_scales(block.expert), matrix.inputs, quantized.of(block),
                                row - block.first);
  });

  const int block_count = static_cast<int>(blocks.size());
  const int most_rows = std::ranges::max(blocks, {}, &RowRun::rows).rows;
  const int task_panels = panels_per_task(most_rows, block_count, matrix, threads());
  const int tasks_across = ceil_div(matrix.panels, task_panels);
  const auto scratch = thread_scratch(sizeof(float) * kMostTaskRows * matrix.kernels.panel_columns);
  pool().run(block_count * tasks_across, [&](int task, int thread) {
    const RowRun& block = blocks[task / tasks_across];
    const int first_panel = task % tasks_across * task_panels;
    const int count = std::min(task_panels, matrix.panels - first_panel);
    const auto product = [&](int panel, int stream) {
      const int first_output = panel * matrix.outputs_per_panel;
      return PanelProduct{.input = quantized.of(block),
                          .panel = matrix.panel(block.expert, panel),
                          .bias = matrix.bias(panel),
                          .epilogue = epilogue,
                          .sums = reinterpret_cast<float*>(scratch(thread)) + stream * matrix.kernels.panel_columns,
                          .out = out.row(block.first) + first_output,
                          .out_stride = out.stride,
                          .out_columns = std::min(matrix.outputs_per_panel, matrix.outputs - first_output)};
    };
    const int per_stream = block.rows == 1 ? count / kStreams : 0;
    for (int i = 0; i < per_stream; ++i) {
      PanelProduct products[kStreams];
      for (int s = 0; s < kStreams; ++s) products[s] = product(first_panel + s * per_stream + i, s);
      matrix.kernels.multiply_row(products);
    }
    for (int i = per_stream * kStreams; i < count; ++i) matrix.kernels.multiply(product(first_panel + i, 0));
  });
}

}  // namespace foveal::cpu
