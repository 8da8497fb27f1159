#include "checkpoint/quantized/quantized_matrix.h"

#include <algorithm>

#include "base/error.h"
#include "checkpoint/grouped_tensor.h"

namespace foveal::quantized {
namespace {

/// One load of some of a matrix's rows.
struct LoadedMatrix {
  void read_groups(int row, GroupedRow& out) const {
    thread_local std::vector<float> row_scales;
    thread_local std::vector<std::uint8_t> row_zeros;
    const GroupLayout& layout = groups->layout;
    const bool is_shared = scales.rows == 1;
    row_scales.resize(scales.columns);
    scales.read_row(is_shared ? 0 : row, row_scales.data());
    row_zeros.assign(scales.columns, layout.format.zero);
    if (zeros) zeros->read_row(has_one_zero ? 0 : first_row + row, row_zeros.data());
    for (std::size_t group = 0; group < groups->origins.size(); ++group) {
      out.steps[group] = row_scales[groups->origins[group]];
      out.zeros[group] = row_zeros[groups->origins[group]];
    }

    std::ranges::fill(out.codes, 0);
    if (!layout.places) return codes->read_row(first_row + row, out.codes.data());
    thread_local std::vector<std::uint8_t> in_order;
    in_order.resize(layout.places->size());
    codes->read_row(first_row + row, in_order.data());
    std::uint8_t* const placed = out.codes.data();
    const std::uint8_t* code = in_order.data();
    for (const int place : *layout.places) placed[place] = *code++;
  }

  std::shared_ptr<const ColumnGroups> groups;
  int first_row;
  bool has_one_zero;
  HostTensor scales;  ///< Of the loaded rows only.
  std::shared_ptr<const PackedIntegers> codes;
  std::shared_ptr<const PackedIntegers> zeros;
};

}  // namespace

QuantizedMatrix::QuantizedMatrix(const Safetensors& stored, ModuleTensors tensors)
    : stored_(stored), tensors_(std::move(tensors)) {
  check_unpacked_zeros();
  groups_ = std::make_shared<const ColumnGroups>(find_format(), read_group_of_columns(), tensors_.groups);
}

std::vector<int> QuantizedMatrix::read_group_of_columns() const {
  if (tensors_.group_indices) {
    const std::vector<std::int64_t> indices = stored_.read_integers(*tensors_.group_indices);
    const auto [least, most] = std::ranges::minmax(indices);
    // Without activation order, some tools save the tensor as they made it, full of 0 or of -1.
    const bool is_blank = least == most && (most == -1 || (most == 0 && !tensors_.scheme.has_activation_order));
    if (!is_blank && (least < 0 || most >= tensors_.groups)) {
      refuse("in {}, {} names group {}, but there are scales only for groups 0 to {}; download it again",
             stored_.name(), *tensors_.group_indices, least < 0 ? least : most, tensors_.groups - 1);
    }
    if (!is_blank) return {indices.begin(), indices.end()};
  }
  std::vector<int> groups(tensors_.columns);
  const int size = tensors_.scheme.group_size;
  for (int column = 0; column < tensors_.columns && size > 0; ++column) groups[column] = column / size;
  return groups;
}

GroupFormat QuantizedMatrix::find_format() const {
  Scheme held = tensors_.scheme;
  held.bits = tensors_.codes.packing.bits;
  if (held.is_symmetric && tensors_.zeros) {
    // A config may call weights symmetric whose zero points are not all in the middle.
    const auto& [name, packing] = *tensors_.zeros;
    const std::uint32_t middle = word_of(1U << (held.bits - 1), held.bits) - packing.added_to_word;
    const std::int64_t expected = packing.word == Packing::Word::kSignedByte ? 0 : static_cast<std::int32_t>(middle);
    held.is_symmetric =
        std::ranges::all_of(stored_.read_integers(name), [&](std::int64_t word) { return word == expected; });
  }
  return held.format();
}

void QuantizedMatrix::check_unpacked_zeros() const {
  if (!tensors_.zeros || tensors_.zeros->packing.word != Packing::Word::kSignedByte) return;
  const auto& [name, packing] = *tensors_.zeros;
  const int middle = 1 << (packing.bits - 1);
  for (const std::int64_t zero : stored_.read_integers(name)) {
    if (zero < -middle || zero >= middle) {
      refuse("in {}, {} holds {}, which does not fit in {} bits; download it again", stored_.name(), name, zero,
             packing.bits);
    }
  }
}

HostTensor QuantizedMatrix::load(const Slice& slice) const {
  const ModuleTensors& t = tensors_;
  const auto open = [&](const ModuleTensors::Integers& part, int rows, int columns) {
    return std::make_shared<const PackedIntegers>(part.packing, stored_.map(part.name), rows, columns);
  };
  const bool is_shared = t.scale_rows == 1;
  const int first = is_shared ? 0 : slice.first_row;
  const int count = is_shared ? 1 : slice.rows;
  const LazyTensor scales = t.are_scales_transposed ? stored_.read(t.scales, {0, t.groups, first, count}).transposed()
                                                    : stored_.read(t.scales, {first, count, 0, t.groups});
  const bool has_offsets = groups_->layout.format.has_offsets;
  const LoadedMatrix loaded{.groups = groups_,
                            .first_row = slice.first_row,
                            .has_one_zero = is_shared,
                            .scales = scales.load(),
                            .codes = open(t.codes, t.rows, t.columns),
                            .zeros = has_offsets && t.zeros ? open(*t.zeros, t.scale_rows, t.groups) : nullptr};
  return {.read_groups = [loaded](int row, GroupedRow& out) { loaded.read_groups(row, out); }};
}

LazyTensor QuantizedMatrix::read(const Slice& slice) const {
  invariant(!slice.matrix && slice.first_row + slice.rows <= tensors_.rows &&
            slice.first_column + slice.columns <= tensors_.columns);
  return slice_of_grouped(groups_->layout, slice, [this, slice] { return load(slice); });
}

}  // namespace foveal::quantized
