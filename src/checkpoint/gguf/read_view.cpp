#include "checkpoint/gguf/read_view.h"

#include <algorithm>
#include <span>

#include "base/error.h"
#include "checkpoint/grouped_tensor.h"

namespace foveal::gguf {
namespace {

/// The stored rows of a slice.
struct StoredRows {
  /// The mapping reaches from the lowest of them to the highest.
  HostTensor map() const {
    const std::int64_t stride = tensor.type->bytes_of(width);
    return {tensor.type->plain, count, width, stride,
            tensor.file->map(tensor.offset + (before + lowest) * stride, count * stride)};
  }

  int mapped_row(int row) const { return order ? (*order)[first + row] - lowest : row; }

  StoredTensor tensor;
  int width;
  std::int64_t before;  ///< The rows of earlier experts.
  Order order;
  int first;
  int lowest;
  int count;
};

LazyTensor read_quantized(const StoredRows& rows, const GroupFormat& format, const Order& columns, const Slice& slice) {
  const TensorType* type = rows.tensor.type;
  return slice_of_grouped({format, rows.width, columns}, slice, [rows, type] {
    HostTensor mapped = rows.map();
    mapped.read_groups = [rows, type, bytes = mapped.bytes, stride = mapped.stride_bytes](int row, GroupedRow& out) {
      type->unpack(reinterpret_cast<const std::uint8_t*>(bytes.get()) + rows.mapped_row(row) * stride,
                   rows.width / type->block_weights, out);
    };
    return mapped;
  });
}

HostTensor load_plain(const StoredRows& rows, const Order& columns, float (*restore)(float), const Slice& slice) {
  HostTensor mapped = rows.map();
  if (!rows.order && !columns && restore == nullptr) {
    mapped.bytes = {mapped.bytes, mapped.bytes.get() + rows.tensor.type->bytes_of(slice.first_column)};
    mapped.columns = slice.columns;
    return mapped;
  }
  const auto compute_row = [=](int row, float* out) {
    thread_local std::vector<float> stored;
    stored.resize(rows.width);
    mapped.read_row(rows.mapped_row(row), stored.data());
    for (int i = 0; i < slice.columns; ++i) {
      out[i] = stored[columns ? (*columns)[slice.first_column + i] : slice.first_column + i];
    }
    if (restore != nullptr) std::transform(out, out + slice.columns, out, restore);
  };
  return {.rows = slice.rows, .columns = slice.columns, .compute_row = compute_row};
}

}  // namespace

Shape matrix_shape(const View& view, const StoredTensor& stored, bool is_stack) {
  return view.shape.empty() ? Shape(stored.shape.begin() + (is_stack ? 1 : 0), stored.shape.end()) : view.shape;
}

LazyTensor read_view(const View& view, const StoredTensor& stored, std::optional<int> expert, const Slice& slice) {
  const Shape shape = matrix_shape(view, stored, expert.has_value());
  const Slice whole = Slice::whole(shape);
  // A vector is one row.
  const Order row_order = shape.size() > 1 ? view.rows : nullptr;
  const Order columns = shape.size() > 1 ? view.columns : view.rows;
  invariant(slice.first_row >= 0 && slice.rows > 0 && slice.first_column >= 0 && slice.columns > 0);
  invariant(slice.first_row + slice.rows <= (row_order ? std::ssize(*row_order) : whole.rows));
  invariant(slice.first_column + slice.columns <= (columns ? std::ssize(*columns) : whole.columns));

  StoredRows rows{.tensor = stored,
                  .width = whole.columns,
                  .before = std::int64_t{expert.value_or(0)} * whole.rows,
                  .order = row_order,
                  .first = slice.first_row,
                  .lowest = slice.first_row,
                  .count = slice.rows};
  if (row_order) {
    const auto [lowest, highest] = std::ranges::minmax(std::span(*row_order).subspan(slice.first_row, slice.rows));
    rows.lowest = lowest;
    rows.count = highest + 1 - lowest;
  }
  if (const auto& format = stored.type->format) return read_quantized(rows, *format, columns, slice);
  return {slice.rows, slice.columns, [=, restore = view.restore] { return load_plain(rows, columns, restore, slice); }};
}

LazyTensor read_joined(const std::vector<StoredTensor>& parts, std::int64_t run, const Shape& whole,
                       const Slice& slice) {
  const auto load = [=, width = Slice::whole(whole).columns] {
    std::vector<std::vector<float>> values;
    values.reserve(parts.size());
    for (const StoredTensor& part : parts)
      values.push_back(read_view({}, part, {}, Slice::whole(part.shape)).to_floats());
    std::vector<float> joined;
    for (std::int64_t start = 0; start < parts.front().weights; start += run) {
      for (const std::vector<float>& part : values) joined.insert(joined.end(), &part[start], &part[start] + run);
    }
    std::vector<float> cut;
    for (std::int64_t row = slice.first_row; row < slice.first_row + slice.rows; ++row) {
      std::copy_n(&joined[row * width + slice.first_column], slice.columns, std::back_inserter(cut));
    }
    return HostTensor::from_floats(std::move(cut), slice.rows);
  };
  return {slice.rows, slice.columns, load};
}

}  // namespace foveal::gguf
