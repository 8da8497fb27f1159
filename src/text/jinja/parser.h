#pragma once

#include <string_view>

#include "text/jinja/syntax.h"

namespace foveal::jinja {

/// `line` follows the work, so that it tells where an error was.
Block parse(std::string_view source, int& line);

}  // namespace foveal::jinja
