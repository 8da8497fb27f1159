#pragma once

#include "cli/arguments.h"
#include "cli/console.h"

namespace foveal {

/// Each gives the exit status, or throws.
int run_command(const Arguments& arguments, Console& console);
int chat_command(const Arguments& arguments, Console& console);
int batch_command(const Arguments& arguments, Console& console);
int export_command(const Arguments& arguments, Console& console);
int serve_command(const Arguments& arguments, Console& console);
int pull_command(const Arguments& arguments, Console& console);
int list_command(const Arguments& arguments, Console& console);
int rm_command(const Arguments& arguments, Console& console);
int info_command(const Arguments& arguments, Console& console);
int bench_command(const Arguments& arguments, Console& console);
int decode_command(const Arguments& arguments, Console& console);
int vllm_decode_command(const Arguments& arguments, Console& console);

/// What any command that loads a model does in the processes after the first that `mpirun` starts.
int rank_command(const Arguments& arguments, Console& console);

}  // namespace foveal
