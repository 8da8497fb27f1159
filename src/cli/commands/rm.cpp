#include <unistd.h>

#include <algorithm>
#include <iostream>

#include "base/error.h"
#include "base/units.h"
#include "cli/cache_entry.h"
#include "cli/commands/commands.h"
#include "cli/options/options.h"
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

/// The weights that were packed from a folder, which need not exist any more.
std::vector<PackedWeights> packed_from(const std::string& folder) {
  std::error_code unreadable;
  const std::filesystem::path wanted = weakly_canonical(std::filesystem::absolute(folder), unreadable) / "";
  std::vector<PackedWeights> packed = list_packed_weights();
  std::erase_if(packed, [&](const PackedWeights& weights) {
    return weights.model / "" != wanted && weights.adapter / "" != wanted;
  });
  return packed;
}

int remove_bucket_copy(const std::string& address, Console& console) {
  const std::filesystem::path folder = bucket_copy_folder(address);
  std::vector<PackedWeights> packed = list_packed_weights();
  std::ranges::for_each(take_packed_from(folder, packed), remove_packed_weights);
  if (remove_all(folder) == 0) refuse("there is no copy of {} in {}", address, packed_cache_folder().string());
  console.status(fmt::format("Removed the copy of {}", address));
  return 0;
}

int rm_command(const Arguments& arguments, Console& console) {
  if (arguments.model.starts_with("gs://")) return remove_bucket_copy(arguments.model, console);
  if (const CacheEntry folder{.packed = packed_from(arguments.model)}; !folder.packed.empty()) {
    std::ranges::for_each(folder.packed, remove_packed_weights);
    console.status(
        fmt::format("Removed the packed weights of {} ({})", arguments.model, format_bytes(folder.packed_bytes())));
    return 0;
  }
  const CachedModel model = find_cached_model(arguments.model);
  if (!arguments.yes && !user_agrees(model, console)) {
    console.status(fmt::format("Kept {}", model.id));
    return 1;
  }
  std::vector<PackedWeights> packed = list_packed_weights();
  CacheEntry entry{.packed = take_packed_from(model, packed)};
  std::ranges::copy(take_packed_from(model.folder, packed, &PackedWeights::adapter), std::back_inserter(entry.packed));
  std::ranges::for_each(entry.packed, remove_packed_weights);
  remove_cached_model(model);
  console.status(fmt::format("Removed {} ({})", model.id, format_bytes(model.bytes + entry.packed_bytes())));
  return 0;
}

}  // namespace

Command declare_rm(Arguments& to) {
  Command command{.name = "rm",
                  .summary = "Remove a model from the Hugging Face cache, which other programs share",
                  .example = "foveal rm Qwen/Qwen3-0.6B",
                  .run = rm_command};
  // The start of a name is not enough here.
  add_model(command, to, "An id that `foveal list` shows. Of a path or gs://, only foveal's own copies are removed")
      .take = [&](const std::string& value) {
    if (value.empty()) refuse("MODEL is empty; name a folder or a Hugging Face id");
    to.model = value;
  };
  command.flag("-y,--yes", "Do not ask first", to.yes);
  return command;
}

}  // namespace foveal
