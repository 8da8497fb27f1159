#include "checkpoint/quantized/column_groups.h"

#include "base/units.h"

namespace foveal::quantized {

ColumnGroups::ColumnGroups(const GroupFormat& format, std::span<const int> group_of_column, int groups)
    : layout{.format = format} {
  std::vector<int> sizes(groups);
  for (const int group : group_of_column) ++sizes[group];
  std::vector<int> next_place(groups);
  for (int group = 0; group < groups; ++group) {
    next_place[group] = static_cast<int>(origins.size()) * format.group;
    origins.insert(origins.end(), ceil_div(sizes[group], format.group), group);
  }
  std::vector<int> places(group_of_column.size());
  bool is_in_order = true;
  for (int column = 0; column < std::ssize(places); ++column) {
    places[column] = next_place[group_of_column[column]]++;
    is_in_order &= places[column] == column;
  }
  layout.width = next_place[origins.back()];
  if (!is_in_order) layout.places = std::make_shared<const std::vector<int>>(std::move(places));
}

}  // namespace foveal::quantized
