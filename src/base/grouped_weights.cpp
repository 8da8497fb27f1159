#include "base/grouped_weights.h"

#include <algorithm>

#include "base/units.h"

namespace foveal {
namespace {

void write_group(const GroupedRow& row, const GroupFormat& format, int index, float* out) {
  const int span = index * format.group / format.step_span();
  const bool has_minimum = format.has_offsets && format.steps != GroupFormat::Steps::kFloat;
  float step = row.steps[span];
  float minimum = has_minimum ? row.minimums[span] : 0;
  if (format.steps == GroupFormat::Steps::kTwoLevel) {
    step *= static_cast<float>(row.step_multiples[index]);
    if (has_minimum) minimum *= static_cast<float>(row.minimum_multiples[index]);
  }
  const int zero = format.has_offsets && !has_minimum ? row.zeros[index] : format.zero;
  const std::uint8_t* codes = &row.codes[std::size_t{1} * index * format.group];
  const int size = format.group;
  if (format.is_non_linear) {
    for (int i = 0; i < size; ++i) out[i] = step * static_cast<float>(kNonLinearLevels[codes[i]]);
  } else if (has_minimum) {
    for (int i = 0; i < size; ++i) out[i] = step * static_cast<float>(codes[i]) + minimum;
  } else {
    for (int i = 0; i < size; ++i) out[i] = step * static_cast<float>(codes[i] - zero);
  }
}

}  // namespace

double GroupFormat::bytes_per_weight() const {
  const double offsets = has_offsets ? 1 : 0;
  double of_group = 2 * (1 + offsets);
  if (steps == Steps::kTwoLevel) of_group = (1 + 2.0 * group / kSuperBlock) * (1 + offsets);
  if (steps == Steps::kFloat) of_group = 4 + offsets;
  return bits / 8.0 + of_group / group;
}

std::pair<GroupLayout, int> GroupLayout::slice(int first, int count) const {
  std::vector<int> kept(count);
  for (int i = 0; i < count; ++i) kept[i] = place_of(first + i);
  const auto [lowest, highest] = std::ranges::minmax(kept);
  const int start = lowest - lowest % format.step_span();
  bool is_in_order = true;
  for (int i = 0; i < count; ++i) is_in_order &= (kept[i] -= start) == i;
  return {{format, highest + 1 - start, is_in_order ? nullptr : std::make_shared<const std::vector<int>>(kept)}, start};
}

bool GroupLayout::operator==(const GroupLayout& other) const {
  if (format != other.format || width != other.width) return false;
  return places == other.places || (places && other.places && *places == *other.places);
}

void GroupedRow::resize(const GroupLayout& layout) {
  const int spans = ceil_div(layout.width, layout.format.step_span());
  codes.resize(std::size_t{1} * spans * layout.format.step_span());
  steps.resize(spans);
  minimums.resize(spans);
  const std::size_t groups = codes.size() / layout.format.group;
  step_multiples.resize(groups);
  minimum_multiples.resize(groups);
  zeros.resize(groups);
}

void GroupedRow::keep(const GroupLayout& part, int start) {
  const auto drop = [&](auto& values, int each) { values.erase(values.begin(), values.begin() + start / each); };
  drop(codes, 1);
  drop(steps, part.format.step_span());
  drop(minimums, part.format.step_span());
  drop(step_multiples, part.format.group);
  drop(minimum_multiples, part.format.group);
  drop(zeros, part.format.group);
  resize(part);
}

void GroupedRow::write_floats(const GroupLayout& layout, int columns, float* out) const {
  thread_local std::vector<float> stored;
  stored.resize(codes.size());
  for (int index = 0; index < ceil_div(layout.width, layout.format.group); ++index) {
    write_group(*this, layout.format, index, &stored[std::size_t{1} * index * layout.format.group]);
  }
  if (!layout.places) std::copy_n(stored.begin(), columns, out);
  for (int column = 0; column < columns && layout.places; ++column) out[column] = stored[(*layout.places)[column]];
}

}  // namespace foveal
