// Packs weights that keep the codes and steps that another tool gave them.
#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "backend/cpu/cpu_backend.h"
#include "backend/cpu/packed_matrix.h"

namespace foveal::cpu {
namespace {

/// The value must have come from a float16.
std::uint16_t back_to_float16(float value) {
  if (!std::isfinite(value)) return 0x7E00;
  const auto bits = std::bit_cast<std::uint32_t>(value * 0x1p-112F);
  return (bits >> 16 & 0x8000) | (bits >> 13 & 0x7FFF);
}

/// Writes one column's numbers into a block's steps, where each is followed by those of the other columns.
class ColumnWriter {
 public:
  ColumnWriter(std::byte* block, int column, int columns) : next_(block), column_(column), columns_(columns) {}

  /// Writes `convert` of `count` values from `first` on. Those past the end are zero.
  template <class Value, class Convert = std::identity>
  void write(const std::vector<Value>& values, int first, int count, Convert convert = {}) {
    for (int index = first; index < first + count; ++index) {
      const auto number = convert(index < std::ssize(values) ? values[index] : Value{});
      std::memcpy(next_ + column_ * sizeof number, &number, sizeof number);
      next_ += columns_ * sizeof number;
    }
  }

 private:
  std::byte* next_;
  int column_;
  int columns_;
};

void write_steps(const GroupedRow& row, const GroupFormat& format, int block, ColumnWriter out) {
  const int groups = kSuperBlock / format.group;
  const int spans = kSuperBlock / format.step_span();
  if (format.steps == GroupFormat::Steps::kFloat) {
    out.write(row.steps, block * spans, spans);
    const auto from_middle = [&](int zero) { return static_cast<std::int8_t>(zero - (1 << (format.bits - 1))); };
    if (format.has_offsets) out.write(row.zeros, block * groups, groups, from_middle);
    return;
  }
  const int multiples = format.steps == GroupFormat::Steps::kTwoLevel ? groups : 0;
  out.write(row.steps, block * spans, spans, back_to_float16);
  out.write(row.step_multiples, block * groups, multiples);
  if (!format.has_offsets) return;
  out.write(row.minimums, block * spans, spans, back_to_float16);
  out.write(row.minimum_multiples, block * groups, multiples);
}

}  // namespace

void CpuBackend::fill_with_groups(const PackedMatrix& matrix, int expert, const MatrixSource& source) {
  const GroupLayout layout = source.parts.front().grouping.value_or(GroupLayout());
  auto* out = const_cast<std::byte*>(matrix.start(expert));
  auto* input_columns = reinterpret_cast<std::int32_t*>(out);
  std::fill_n(input_columns, matrix.padded_inputs, matrix.inputs);
  for (int column = 0; column < matrix.inputs; ++column) input_columns[layout.place_of(column)] = column;

  const LoadedRows loaded = source.load();
  const int columns = matrix.kernels.panel_columns;
  const std::ptrdiff_t stride = matrix.padded_inputs;
  const std::ptrdiff_t block_bytes = matrix.steps.bytes + kSuperBlock * columns * layout.format.bits / 8;
  const auto scratch = thread_scratch(columns * stride);
  std::vector<GroupedRow> rows(threads());
  pool().run(matrix.panels, [&](int panel, int thread) {
    auto* codes = reinterpret_cast<std::uint8_t*>(scratch(thread));
    std::byte* start = out + matrix.panel_offset(panel);
    std::fill_n(codes, columns * stride, 0);
    std::fill_n(start, matrix.panel_bytes, std::byte{});
    for (int column = 0; column < columns; ++column) {
      const int row = matrix.source_row(panel, column);
      if (row < 0) continue;
      loaded.read_groups(row, rows[thread]);
      std::copy_n(rows[thread].codes.begin(), layout.width, codes + column * stride);
      for (int block = 0; block < matrix.groups; ++block) {
        write_steps(rows[thread], layout.format, block, {start + block * block_bytes, column, columns});
      }
    }
    for (int first = 0; first < stride; first += kSuperBlock, start += block_bytes) {
      matrix.grouped->pack_codes(codes + first, stride, std::min<int>(kSuperBlock, stride - first),
                                 start + matrix.steps.bytes);
    }
  });
}

}  // namespace foveal::cpu
