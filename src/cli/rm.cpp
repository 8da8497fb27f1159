#include <unistd.h>

#include <iostream>

#include "base/error.h"
#include "base/units.h"
#include "cli/commands.h"
#include "cli/typed_text.h"
#include "foveal/hub.h"

namespace foveal {
namespace {

bool user_agrees(const CachedModel& model, Console& console) {
  if (isatty(STDIN_FILENO) != 1) {
    refuse("rm asks first, as other programs share the cache, and stdin is not a terminal; add --yes to remove {}",
           model.id);
  }
  console.ask(fmt::format("Remove {} ({}) from the cache that other programs share? [y/N] ", model.id,
                          format_bytes(model.bytes)));
  std::string line;
  std::getline(std::cin, line);
  const std::string answer = lowercase(trim(line));
  return answer == "y" || answer == "yes";
}

}  // namespace

int rm_command(const Arguments& arguments, Console& console) {
  const CachedModel model = find_cached_model(arguments.model);
  if (!arguments.yes && !user_agrees(model, console)) {
    console.status(fmt::format("Kept {}", model.id));
    return 1;
  }
  remove_cached_model(model);
  console.status(fmt::format("Removed {} ({})", model.id, format_bytes(model.bytes)));
  return 0;
}

}  // namespace foveal
