#pragma once

#include <string>
#include <vector>

namespace foveal {

using TextTable = std::vector<std::vector<std::string>>;

/// Lines with the cells in columns. A row's last cell does not widen its column.
std::string format_table(const TextTable& rows);

}  // namespace foveal
