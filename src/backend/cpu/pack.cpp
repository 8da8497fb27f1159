#include <algorithm>
#include <cmath>
#include <random>

#include "backend/cpu/cpu_backend.h"
#include "backend/cpu/packed_matrix.h"
#include "base/units.h"

namespace foveal::cpu {
namespace {

const MatmulKernels& format(const Kernels& kernels, Precision precision, WeightRole role) {
  return precision == Precision::kInt8 && role == WeightRole::kDecoder ? kernels.int8 : kernels.int16;
}

}  // namespace

PackedMatrix::PackedMatrix(const MatrixSource& source, const MatmulKernels& matmul_kernels)
    : Matrix(source),
      kernels(matmul_kernels),
      padded_inputs(round_up(inputs, kInputUnit)),
      groups(ceil_div(padded_inputs, kernels.group)),
      outputs_per_panel(source.gated ? kernels.panel_columns / 2 : kernels.panel_columns),
      panels(ceil_div(outputs, outputs_per_panel)),
      panel_bytes(kernels.panel_columns *
                  (groups * sizeof(float) + std::size_t{1} * padded_inputs * kernels.weight_bytes)),
      memory(allocate_memory(panels * panel_bytes)),
      input_scales(padded_inputs),
      bias(source.bias.empty() ? 0 : panels * kernels.panel_columns) {}

int PackedMatrix::source_row(int panel_index, int column) const {
  const int output = panel_index * outputs_per_panel + column % outputs_per_panel;
  return output < outputs ? column / outputs_per_panel * outputs + output : -1;
}

double CpuBackend::bytes_per_weight(Precision precision, WeightRole role) {
  const MatmulKernels& kernels = format(kPortableKernels, precision, role);
  return kernels.weight_bytes + 4.0 / kernels.group;
}

/// Every row counts the same, since each has steps of its own. The partial sums do not depend on the threads.
std::vector<float> CpuBackend::column_norms(const MatrixSource& source) {
  constexpr int kRowsPerTask = 256;
  const std::size_t inputs = source.inputs();
  const int rows = source.rows();
  const int tasks = ceil_div(rows, kRowsPerTask);
  std::vector<float> energies(tasks * inputs);
  const auto scratch = thread_scratch(inputs * sizeof(float));
  pool().run(tasks, [&](int task, int thread) {
    auto* weights = reinterpret_cast<float*>(scratch(thread));
    for (int row = task * kRowsPerTask; row < std::min(rows, (task + 1) * kRowsPerTask); ++row) {
      source.read_row(row, weights);
      kernels_.add_energies(weights, source.inputs(), &energies[task * inputs]);
    }
  });
  std::vector<float> norms(inputs);
  for (int task = 0; task < tasks; ++task) {
    for (std::size_t i = 0; i < inputs; ++i) norms[i] += energies[task * inputs + i];
  }
  for (float& norm : norms) norm = std::sqrt(norm * static_cast<float>(inputs) / static_cast<float>(rows));
  return norms;
}

std::unique_ptr<Matrix> CpuBackend::pack(const MatrixSource& source) {
  auto matrix = std::make_unique<PackedMatrix>(source, format(kernels_, precision_, source.role));
  const int columns = matrix->kernels.panel_columns;
  const std::size_t stride = matrix->padded_inputs;

  // Trained models pair huge input channels with tiny weights. With every column of weights brought to one norm,
  // an input is as large as its effect. Random signs keep the rotation from gathering a common mean into one value.
  const std::vector<float> norms = column_norms(source);
  std::vector<float> weight_scales(stride);
  std::mt19937 signs;
  for (int i = 0; i < matrix->inputs; ++i) {
    matrix->input_scales[i] = signs() % 2 == 0 ? norms[i] : -norms[i];
    weight_scales[i] = norms[i] == 0 ? 0 : 1 / matrix->input_scales[i];
  }

  const auto scratch = thread_scratch(columns * stride * sizeof(float));
  pool().run(matrix->panels, [&](int panel, int thread) {
    auto* weights = reinterpret_cast<float*>(scratch(thread));
    for (int column = 0; column < columns; ++column) {
      float* values = weights + column * stride;
      const int row = matrix->source_row(panel, column);
      std::fill(values + (row < 0 ? 0 : matrix->inputs), values + stride, 0.0F);
      if (row < 0) continue;
      source.read_row(row, values);
      if (!source.bias.empty()) matrix->bias[panel * columns + column] = source.bias[row];
    }
    matrix->kernels.pack_panel(weights, weight_scales.data(), matrix->padded_inputs, matrix->panel(panel));
  });
  return matrix;
}

}  // namespace foveal::cpu
