#pragma once

#include <string>

#include "cli/arguments.h"
#include "cli/console.h"

namespace foveal {

struct Invocation {
  /// Null if the user asked only for `text`, which is the help or the version.
  int (*command)(const Arguments&, Console&) = nullptr;
  Arguments arguments;
  std::string text;
};

/// Refuses bad usage.
Invocation parse_command_line(int argc, const char* const* argv);

}  // namespace foveal
