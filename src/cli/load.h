#pragma once

#include <filesystem>

#include "cli/arguments.h"
#include "cli/console.h"
#include "foveal/engine.h"
#include "foveal/hub.h"

namespace foveal {

/// Options that show a download on the console, and refuse a model that foveal cannot run before its weights arrive.
FetchOptions fetch_options(Console& console);

struct LoadedModel {
  std::filesystem::path folder;
  Engine engine;
  double load_ms = 0;  ///< Without any download.
};

LoadedModel load_model(const Arguments& arguments, Console& console);

/// Whether this is one of the processes after the first that `mpirun` starts for so many ranks.
bool is_later_rank(int ranks);

}  // namespace foveal
