#include <algorithm>
#include <bit>
#include <cmath>

#include "backend/cuda/cuda_backend.h"

namespace foveal::cuda {
namespace {

struct DeviceTable final : Table {
  Memory values;
};

/// To the nearest, and ties to even.
std::uint16_t to_bfloat16(float value) {
  constexpr std::uint16_t kNan = 0x7FC0;
  const auto bits = std::bit_cast<std::uint32_t>(value);
  return std::isnan(value) ? kNan : (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
}

/// Calls `work(row, values)` on each row, which is padded with zeros.
template <class Work>
void for_padded_rows(ThreadPool& pool, const LoadedRows& loaded, int rows, int padded_columns, const Work& work) {
  constexpr int kRowsPerTask = 64;
  pool.run(ceil_div(rows, kRowsPerTask), [&](int task, int /*thread*/) {
    std::vector<float> values(padded_columns);
    for (int row = task * kRowsPerTask; row < std::min(rows, (task + 1) * kRowsPerTask); ++row) {
      loaded.read_row(row, values.data());
      work(static_cast<std::size_t>(row), values);
    }
  });
}

std::vector<std::uint16_t> rounded_rows(ThreadPool& pool, const LoadedRows& loaded, int rows, int padded_columns) {
  std::vector<std::uint16_t> rounded(std::size_t{1} * rows * padded_columns);
  for_padded_rows(pool, loaded, rows, padded_columns, [&](std::size_t row, const std::vector<float>& values) {
    std::ranges::transform(values, &rounded[row * padded_columns], to_bfloat16);
  });
  return rounded;
}

/// Each column's root mean square. Without them, the tiny weights of an outlier channel would round to zero.
std::vector<float> column_scales_of(const LoadedRows& loaded, int rows, int padded_columns) {
  std::vector<float> values(padded_columns);
  std::vector<float> scales(padded_columns);
  for (int row = 0; row < rows; ++row) {
    loaded.read_row(row, values.data());
    for (int i = 0; i < padded_columns; ++i) scales[i] += values[i] * values[i];
  }
  for (float& scale : scales) scale = std::isnormal(scale) ? std::sqrt(scale / static_cast<float>(rows)) : 1;
  return scales;
}

/// The value furthest from zero gets the lowest code, which has no twin on the other side. Gives the step.
std::uint16_t quantize_group(std::span<const float> values, int bits, std::uint8_t* codes) {
  if (!std::ranges::all_of(values, [](float value) { return std::isfinite(value); })) return to_bfloat16(NAN);
  const auto half = static_cast<float>(1 << (bits - 1));
  const std::uint16_t rounded = to_bfloat16(std::ranges::max(values, {}, [](float x) { return std::abs(x); }) / -half);
  const auto step = std::bit_cast<float>(std::uint32_t{rounded} << 16);
  for (int i = 0; i < kGroup && step != 0; ++i) {
    const auto code = static_cast<int>(std::clamp(std::nearbyint(values[i] / step), -half, half - 1) + half);
    codes[i * bits / 8] |= code << i * bits % 8;
  }
  return rounded;
}

}  // namespace

template <class T>
void CudaBackend::write(const Memory& to, std::size_t first, const std::vector<T>& values) {
  queue_->check(cudaMemcpyAsync(to.get() + first * sizeof(T), values.data(), values.size() * sizeof(T),
                                cudaMemcpyHostToDevice, queue_->flush()));
}

std::unique_ptr<Matrix> CudaBackend::reserve(const MatrixSource& source) {
  auto matrix = std::make_unique<DeviceMatrix>(source);
  const Format format = format_of(precision_, source.role);
  const int inputs = round_up(source.inputs(), kGroup);
  const std::size_t count = std::size_t{1} * source.rows() * inputs;
  matrix->values = allocate(count * bits_of(format) / 8);
  if (format != Format::kBFloat16) {
    matrix->steps = allocate(count / kGroup * sizeof(std::uint16_t));
    matrix->column_scales = allocate(sizeof(float) * source.experts * inputs);
  }
  if (!source.bias.empty()) {
    matrix->bias = allocate(sizeof(float) * source.bias.size());
    write(matrix->bias, 0, source.bias);
  }
  matrix->weights = {.format = format,
                     .values = matrix->values.get(),
                     .steps = reinterpret_cast<const std::uint16_t*>(matrix->steps.get()),
                     .column_scales = reinterpret_cast<const float*>(matrix->column_scales.get()),
                     .bias = reinterpret_cast<const float*>(matrix->bias.get()),
                     .inputs = inputs,
                     .outputs = source.outputs(),
                     .gated = source.gated};
  return matrix;
}

void CudaBackend::fill(Matrix& matrix, int expert, const MatrixSource& source) {
  const auto& target = static_cast<const DeviceMatrix&>(matrix);
  const int rows = source.rows();
  const int inputs = target.weights.inputs;
  const std::size_t count = std::size_t{1} * rows * inputs;
  const LoadedRows loaded = source.load();
  if (target.weights.format == Format::kBFloat16) {
    return write(target.values, expert * count, rounded_rows(pool_, loaded, rows, inputs));
  }

  // As on the CPU, the head is better left as it is.
  const std::vector<float> scales =
      source.role == WeightRole::kHead ? std::vector<float>(inputs, 1) : column_scales_of(loaded, rows, inputs);
  const int bits = bits_of(target.weights.format);
  std::vector<std::uint8_t> codes(count * bits / 8);
  std::vector<std::uint16_t> steps(count / kGroup);
  for_padded_rows(pool_, loaded, rows, inputs, [&](std::size_t row, std::vector<float>& values) {
    std::ranges::transform(values, scales, values.begin(), std::divides());
    for (int column = 0; column < inputs; column += kGroup) {
      const std::size_t first = row * inputs + column;
      steps[first / kGroup] = quantize_group(std::span(values).subspan(column, kGroup), bits, &codes[first * bits / 8]);
    }
  });
  write(target.values, expert * codes.size(), codes);
  write(target.steps, expert * steps.size(), steps);
  write(target.column_scales, expert * scales.size(), scales);
}

std::unique_ptr<Table> CudaBackend::make_table(HostTensor rows) {
  const std::vector<std::uint16_t> rounded = rounded_rows(pool_, {{rows}}, rows.rows, rows.columns);
  auto table = std::make_unique<DeviceTable>();
  table->values = allocate(rounded.size() * sizeof(std::uint16_t));
  write(table->values, 0, rounded);
  return table;
}

void CudaBackend::embed(const Table& table, std::span<const std::int32_t> ids, Tensor out) {
  const auto* values = reinterpret_cast<const std::uint16_t*>(static_cast<const DeviceTable&>(table).values.get());
  queue_->add(Embed{values, queue_->stage(ids), view_of(out)});
}

}  // namespace foveal::cuda
