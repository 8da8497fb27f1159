#pragma once

#include <span>

#include "cli/command.h"

namespace foveal {

/// Refuses exports that would overwrite the results, or that could not be written after the wait for them.
void check_exports(const BatchArguments& arguments, std::span<const std::string> results);

void write_exports(const Arguments& arguments, std::span<const std::string> results, Console& console);

void add_export_options(Command& command, BatchArguments& to);

}  // namespace foveal
