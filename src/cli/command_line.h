#pragma once

#include <string>

#include "cli/command.h"

namespace foveal {

struct Invocation {
  /// Null if the user asked only for `text`, which is the help or the version.
  Command::Run command = nullptr;
  Arguments arguments;
  std::string text;
};

/// Refuses bad usage.
Invocation parse_command_line(int argc, const char* const* argv);

}  // namespace foveal
