#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/ascii.h"

namespace foveal {

/// The paths in what follows `/attach`: one name, which may hold spaces, or several with a shell's quotes and
/// backslashes, as a terminal types them when files are dropped on it.
std::vector<std::string> typed_paths(std::string_view text);

}  // namespace foveal
