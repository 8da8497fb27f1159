#pragma once

#include <string>

#include "text/jinja/syntax.h"

namespace foveal::jinja {

/// `line` follows the work, so that it tells where an error was.
std::string interpret(const Block& statements, const Dict& variables, int& line);

}  // namespace foveal::jinja
