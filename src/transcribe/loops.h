#pragma once

#include <string>

namespace foveal {

/// If the text ends in three or more copies of one run of characters, this leaves only the first.
std::string without_last_loop(std::string text);

}  // namespace foveal
