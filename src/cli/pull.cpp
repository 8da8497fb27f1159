#include "cli/commands.h"
#include "cli/load.h"

namespace foveal {

int pull_command(const Arguments& arguments, Console& console) {
  FetchOptions options = fetch_options(console);
  options.refresh = true;
  console.print(fetch_model(arguments.model, options).string() + "\n");
  return 0;
}

}  // namespace foveal
