#include <fmt/ranges.h>

#include "base/units.h"
#include "cli/commands/commands.h"
#include "cli/json_output.h"
#include "cli/table.h"
#include "foveal/hub.h"
#include "foveal/info.h"

namespace foveal {
namespace {

const char* state_of(const CachedModel& model) {
  const char* state = "incomplete";
  for (const CachedRevision& revision : model.revisions) {
    if (revision.is_adapter) return "adapter";
    std::error_code unreadable;
    if (!revision.complete && !std::filesystem::exists(revision.folder / "config.json", unreadable)) continue;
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
  TextTable table = {{"MODEL", "SIZE", "PACKED", "STATE", "REVISIONS"}};
  const auto size = [](std::int64_t bytes) { return bytes > 0 ? format_bytes(bytes) : "-"; };
  for (const CacheEntry& entry : entries) {
    const CachedModel& model = entry.model;
    std::vector<std::string> names;
    names.reserve(model.revisions.size());
    for (const CachedRevision& revision : model.revisions) names.push_back(revision.name);
    table.push_back({model.id, size(model.bytes), size(entry.packed_bytes()), entry.state,
                     fmt::format("{}", fmt::join(names, ", "))});
  }
  return format_table(table);
}

std::vector<CacheEntry> list_entries() {
  std::vector<CacheEntry> entries;
  std::vector<PackedWeights> packed = list_packed_weights();
  for (const CachedModel& model : list_cached_models()) entries.push_back({model, state_of(model)});
  // Backwards, since a repository comes before its GGUF models, and would take theirs too.
  for (auto entry = entries.rbegin(); entry != entries.rend(); ++entry) {
    entry->packed = take_packed_from(entry->model, packed);
  }
  for (const PackedWeights& weights : packed) {
    if (entries.empty() || entries.back().model.id != weights.model)
      entries.push_back({{.id = weights.model}, "folder"});
    entries.back().packed.push_back(weights);
  }
  return entries;
}

int list_command(const Arguments& arguments, Console& console) {
  const std::vector<CacheEntry> entries = list_entries();
  if (arguments.json) {
    console.print(list_json(entries));
  } else if (entries.empty()) {
    console.status(fmt::format("{} holds no models; `foveal pull MODEL` downloads one", hub_cache_folder().string()));
  } else {
    console.print(table_of(entries));
  }
  return 0;
}

}  // namespace

Command declare_list(Arguments& to) {
  Command command{.name = "list",
                  .summary = "List the models in the Hugging Face cache, and packed weights",
                  .example = "foveal list",
                  .run = list_command};
  command.flag("--json", "JSON instead of a table", to.json);
  return command;
}

}  // namespace foveal
