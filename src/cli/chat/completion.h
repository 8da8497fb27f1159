#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cli/line_reader.h"

// Each of these completes the last word of `line`, which starts at `from` or after it.

namespace foveal {

Completed complete_word(std::string_view line, std::size_t from, const std::vector<std::string>& words);

/// Hidden files are offered only once their dot is typed.
Completed complete_path(std::string_view line, std::size_t from);

}  // namespace foveal
