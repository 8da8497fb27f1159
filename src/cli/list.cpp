#include <fmt/format.h>

#include "base/units.h"
#include "cli/commands.h"
#include "cli/json_output.h"
#include "cli/table.h"
#include "foveal/hub.h"
#include "foveal/info.h"

namespace foveal {
namespace {

const char* state_of(const CachedModel& model) {
  const char* state = "incomplete";
  for (const CachedRevision& revision : model.revisions) {
    if (std::error_code unreadable; !std::filesystem::exists(revision.folder / "config.json", unreadable)) continue;
    try {
      describe_model(revision.folder);
      if (revision.complete) return "ready";
    } catch (const InputError&) {
      state = "unsupported";
    }
  }
  return state;
}

std::string table_of(const std::vector<CacheEntry>& entries) {
  Table table = {{"MODEL", "SIZE", "STATE", "REVISIONS"}};
  for (const auto& [model, state] : entries) {
    std::vector<std::string> names;
    names.reserve(model.revisions.size());
    for (const CachedRevision& revision : model.revisions) names.push_back(revision.name);
    table.push_back({model.id, format_bytes(model.bytes), state, fmt::format("{}", fmt::join(names, ", "))});
  }
  return format_table(table);
}

}  // namespace

int list_command(const Arguments& arguments, Console& console) {
  std::vector<CacheEntry> entries;
  for (const CachedModel& model : list_cached_models()) entries.push_back({model, state_of(model)});
  if (arguments.json) {
    console.print(list_json(entries));
  } else if (entries.empty()) {
    console.status(fmt::format("{} holds no models; `foveal pull MODEL` downloads one", hub_cache_folder().string()));
  } else {
    console.print(table_of(entries));
  }
  return 0;
}

}  // namespace foveal
