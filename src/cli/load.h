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
  std::filesystem::path folder;  ///< Or a GGUF file.
  Engine engine;
  double load_ms = 0;                ///< Without any download.
  std::vector<std::string> notices;  ///< The engine's, as the console has shown them.
  std::filesystem::path weights;     ///< Empty if they are the folder's own.
  EngineOptions options;             ///< They would load it again.
  Precision precision;               ///< `kAuto` only for quantised weights.
  std::string quantization;          ///< As in `ModelInfo`.
};

/// Such as "int8", or "auto (Q4_K_M)".
std::string describe_precision(Precision precision, const std::string& quantization);

LoadedModel load_model(const Arguments& arguments, Console& console);

/// Whether this is one of the processes after the first that `mpirun` starts for so many ranks.
bool is_later_rank(int ranks);

/// What any command that loads a model does in those processes.
int rank_command(const Arguments& arguments, Console& console);

}  // namespace foveal
