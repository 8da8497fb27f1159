#pragma once

namespace foveal {

/// The whole of the `foveal` command. Gives its exit status.
int run_program(int argc, const char* const* argv);

}  // namespace foveal
