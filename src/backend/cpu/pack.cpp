#include <algorithm>
#include <cmath>
#include <random>

#include "backend/cpu/cpu_backend.h"
#include "backend/cpu/packed_matrix.h"
#include "base/units.h"

namespace foveal::cpu {
namespace {

/// Cached weights are kept under this number. Raise it whenever `pack` would give other bytes.
constexpr int kLayoutVersion = 3;

}  // namespace

double CpuBackend::bytes_per_weight(Precision precision, WeightRole role) {
  const MatmulKernels& kernels = kPortableKernels.*format_of(precision, role).kernels;
  return kernels.weight_bits / 8.0 + 4.0 / kernels.group;
}

std::optional<Packing> CpuBackend::packing() const {
  return Packing{fmt::format("{}-{}", set_name_, name_of(precision_)), kLayoutVersion};
}

std::unique_ptr<Matrix> CpuBackend::restore(const MatrixSource& source,
                                            const std::shared_ptr<const std::byte>& packed) {
  auto matrix = std::make_unique<StackedMatrix>(source, kernels_, precision_);
  matrix->place_at(packed);
  return matrix;
}

// Linux puts a page on the node of the thread that first writes to it. `fill` also writes in the order of the panels.
void CpuBackend::bring_near(Matrix& matrix) {
  if (std::ranges::none_of(pool().cores(), &Core::has_far_memory)) return;
  auto& stacked = static_cast<StackedMatrix&>(matrix);
  const Memory near = allocate_memory(stacked.packed().size());
  for (const PackedMatrix& packed : stacked.stack) {
    for (int expert = 0; expert < packed.experts; ++expert) {
      pool().run(packed.panels, [&](int panel, int /*thread*/) {
        const std::byte* first = panel == 0 ? packed.start(expert) : packed.panel(expert, panel);
        std::copy(first, packed.panel(expert, panel + 1), near.get() + (first - stacked.memory.get()));
      });
    }
  }
  stacked.place_at(near);
}

/// Every row counts the same, since each has steps of its own. The partial sums do not depend on the threads.
std::vector<float> CpuBackend::column_norms(const MatrixSource& source, const LoadedRows& loaded) {
  constexpr int kRowsPerTask = 256;
  const std::size_t inputs = source.inputs();
  const int rows = source.rows();
  const int tasks = ceil_div(rows, kRowsPerTask);
  std::vector<float> energies(tasks * inputs);
  const auto scratch = thread_scratch(inputs * sizeof(float));
  pool().run(tasks, [&](int task, int thread) {
    auto* weights = reinterpret_cast<float*>(scratch(thread));
    for (int row = task * kRowsPerTask; row < std::min(rows, (task + 1) * kRowsPerTask); ++row) {
      loaded.read_row(row, weights);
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

std::unique_ptr<Matrix> CpuBackend::reserve(const MatrixSource& source) {
  auto matrix = std::make_unique<StackedMatrix>(source, kernels_, precision_);
  matrix->place_at(allocate_memory(matrix->packed().size()));
  return matrix;
}

void CpuBackend::fill(Matrix& matrix, int expert, const MatrixSource& source) {
  const std::vector<PackedMatrix>& stack = static_cast<const StackedMatrix&>(matrix).stack;
  const std::vector<MatrixSource> sources =
      stack.size() > 1 ? StackedMatrix::divide(source, precision_) : std::vector{source};
  for (std::size_t i = 0; i < stack.size(); ++i) {
    const PackedMatrix& layout = stack[i];
    auto* bias = const_cast<float*>(layout.bias(0));  // Only a restored matrix is read-only.
    const int columns = layout.kernels.panel_columns;
    for (int place = 0; place < layout.biases; ++place) {
      const int row = layout.source_row(place / columns, place % columns);
      bias[place] = row < 0 ? 0 : sources[i].bias[row];
    }
    layout.grouped != nullptr ? fill_with_groups(layout, expert, sources[i])
                              : fill_with_floats(layout, expert, sources[i]);
  }
}

void CpuBackend::fill_with_floats(const PackedMatrix& layout, int expert, const MatrixSource& source) {
  const LoadedRows loaded = source.load();
  auto* out = const_cast<std::byte*>(layout.start(expert));
  auto* input_scales = reinterpret_cast<float*>(out);
  std::fill_n(input_scales, layout.padded_inputs, 0.0F);
  const int columns = layout.kernels.panel_columns;
  const std::size_t stride = layout.padded_inputs;

  // Trained models pair huge input channels with tiny weights. With every column of weights brought to one norm,
  // an input is as large as its effect. A head is the exception: its large columns meet its large inputs.
  const bool equalizes = source.role != WeightRole::kHead || precision_ == Precision::kFull;
  std::vector<float> norms = equalizes ? column_norms(source, loaded) : std::vector<float>(layout.inputs, 1);
  // A power of two leaves a weight's bits as they are, and 16 are enough to keep them all.
  if (layout.kernels.weight_bits == 16) {
    for (float& norm : norms) norm = std::exp2(std::round(std::log2(norm)));
  }
  // Random signs keep the rotation from gathering a common mean into one value.
  std::vector<float> weight_scales(stride);
  std::mt19937 signs;
  for (int i = 0; i < layout.inputs; ++i) {
    input_scales[i] = signs() % 2 == 0 ? norms[i] : -norms[i];
    weight_scales[i] = norms[i] == 0 ? 0 : 1 / input_scales[i];
  }

  const auto scratch = thread_scratch(columns * stride * sizeof(float));
  pool().run(layout.panels, [&](int panel, int thread) {
    auto* weights = reinterpret_cast<float*>(scratch(thread));
    for (int column = 0; column < columns; ++column) {
      float* values = weights + column * stride;
      const int row = layout.source_row(panel, column);
      std::fill(values + (row < 0 ? 0 : layout.inputs), values + stride, 0.0F);
      if (row >= 0) loaded.read_row(row, values);
    }
    layout.kernels.pack_panel(weights, weight_scales.data(), layout.padded_inputs, out + layout.panel_offset(panel));
  });
}

}  // namespace foveal::cpu
