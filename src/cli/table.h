#pragma once

#include <string>
#include <vector>

namespace foveal {

using Table = std::vector<std::vector<std::string>>;

/// Lines with the cells in columns. A row's last cell does not widen its column.
std::string format_table(const Table& rows);

}  // namespace foveal
