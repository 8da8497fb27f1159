#include "server/models/catalog.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <ctime>

#include "base/error.h"
#include "base/speller.h"
#include "foveal/hub.h"
#include "hub/names.h"
#include "runtime/memory_plan.h"
#include "server/http/connection.h"

namespace foveal::server {
namespace {

[[noreturn]] void refuse_model(const std::string& message) { throw HttpError(404, "model_not_found", message); }

bool is_on_disk(const CatalogModel& model) {
  std::error_code gone;
  return exists(model.folder, gone) && (model.options.lora.empty() || exists(model.options.lora, gone));
}

}  // namespace

CatalogModel::CatalogModel(std::vector<std::string> model_names, std::filesystem::path model_folder,
                           EngineOptions model_options, std::int64_t bytes)
    : names(std::move(model_names)),
      folder(std::move(model_folder)),
      options(std::move(model_options)),
      served{.name = names.front(),
             .context = options.context,
             .started = std::time(nullptr),
             .info = describe_model(folder, options),
             .abilities = describe_abilities(folder, options),
             .precision = ModelPlan(folder, options).precision,
             .is_gguf = !is_directory(folder),
             .bytes = bytes} {}

CatalogEntry share_memory(std::vector<std::string> names, const std::filesystem::path& folder,
                          const EngineOptions& options, std::int64_t budget) {
  MemoryShare share = fit_share(ModelPlan(folder, options), options, budget);
  share.options.takes_turns = true;
  return std::make_shared<const CatalogModel>(std::move(names), folder, share.options, share.bytes);
}

void check_share(const std::string& name, const std::filesystem::path& folder, const EngineOptions& options,
                 std::int64_t budget) {
  const ModelPlan plan(folder, options);
  try {
    fit_share(plan, options, budget);
  } catch (const Error& error) {
    fail("{} cannot be served: {}", name, error.what());
  }
}

Catalog::Catalog(OptionsOf options_of, std::int64_t budget, Log log)
    : cache_(CacheOptions{std::move(options_of), budget, std::move(log)}) {
  read_cache();
}

CatalogEntry Catalog::entry_for(const std::string& name, const CachedRevision& revision, const CacheOptions& cache) {
  for (const CatalogEntry& model : models_) {
    const auto& own_folder = model->options.lora.empty() ? model->folder : model->options.lora;
    if (own_folder == revision.folder && model->served.name == name && is_on_disk(*model)) return model;
  }
  const auto left_out = left_out_.find(name);
  const bool was_left_out = left_out != left_out_.end() && left_out->second.first == revision.folder;
  // An adapter's base model may have been pulled since.
  if (was_left_out && !revision.is_adapter) return nullptr;
  try {
    FetchedModel found{revision.folder, cache.options_of(name)};
    if (revision.is_adapter) found = fetch_with_adapter(revision.folder, found.options, {.cached_only = true});
    return share_memory({name}, found.path, found.options, cache.budget);
  } catch (const Error& error) {
    left_out_[name] = {revision.folder, Speller().spell(error.what())};
    if (!was_left_out) cache.log(fmt::format("{} is not served: {}", name, left_out_[name].second));
    return nullptr;
  }
}

void Catalog::read_cache() {
  if (!cache_) return;
  std::vector<CatalogEntry> models;
  for (const CachedModel& cached : list_cached_models()) {
    for (const CachedRevision& revision : cached.revisions) {
      const bool has_main = std::ranges::count(cached.revisions, "main", &CachedRevision::name) > 0;
      // A commit that main has moved on from is no model of its own.
      if (!(revision.complete || revision.is_adapter) || (has_main && is_git_hash(revision.name))) continue;
      const std::string name = cached.revisions.size() == 1 ? cached.id : ModelId{cached.id, revision.name}.text();
      if (CatalogEntry model = entry_for(name, revision, *cache_)) models.push_back(std::move(model));
    }
  }
  models_ = std::move(models);
}

std::vector<CatalogEntry> Catalog::list() {
  const std::scoped_lock lock(mutex_);
  read_cache();
  return models_;
}

std::vector<std::string> Catalog::all_names() const {
  std::vector<std::string> names;
  for (const CatalogEntry& model : models_) names.insert(names.end(), model->names.begin(), model->names.end());
  return names;
}

std::optional<Catalog::Found> Catalog::match(const std::string& name) const {
  const std::vector<std::string> names = all_names();
  // Ollama's clients add this to a name that has no tag.
  constexpr std::string_view kTag = ":latest";
  const std::string untagged = name.ends_with(kTag) ? name.substr(0, name.size() - kTag.size()) : name;
  const std::vector<std::string> meant =
      std::ranges::count(names, name) > 0 ? std::vector{name} : ids_meant_by(untagged, names, NameMatch::kStart);
  std::optional<Found> found;
  for (const CatalogEntry& model : models_) {
    const auto own = std::ranges::find_first_of(model->names, meant);
    if (own == model->names.end()) continue;
    if (found)
      refuse_model(fmt::format("the model '{}' may mean {}; give its whole name", name, fmt::join(meant, " or ")));
    found = {model, *own};
  }
  return found;
}

Catalog::Found Catalog::default_for(std::optional<Task> task) const {
  std::vector<CatalogEntry> fitting;
  std::ranges::copy_if(models_, std::back_inserter(fitting),
                       [&](const CatalogEntry& model) { return !task || model->served.abilities.task == task; });
  if (fitting.empty() && !cache_) fitting = models_;
  if (fitting.size() == 1 || !cache_) return {fitting.front(), fitting.front()->served.name};
  if (fitting.empty()) refuse_model("the server has no model for this; `foveal pull MODEL` downloads one");
  throw HttpError(400, "model_required",
                  fmt::format("the request names no model; ask for {}", fmt::join(all_names(), " or ")));
}

Catalog::Found Catalog::find(const std::optional<std::string>& name, std::optional<Task> task) {
  const std::scoped_lock lock(mutex_);
  // A model that was pulled since may have the very name, or share a short one. And one may have been removed.
  const auto is_known = [&](const CatalogEntry& model) { return model->served.name == name && is_on_disk(*model); };
  if (cache_ && std::ranges::none_of(models_, is_known)) read_cache();
  if (!name) return default_for(task);
  if (std::optional<Found> found = match(*name)) return *std::move(found);
  if (left_out_.contains(*name)) {
    refuse_model(
        fmt::format("the model '{}' is cached, but foveal cannot run it here; the server's log says why", *name));
  }
  const std::string remedy =
      cache_ ? "or download it with `foveal pull`" : "leave it out, or add it with --served-model-name";
  const std::string others =
      models_.empty() ? "the cache is empty" : fmt::format("ask for {}", fmt::join(all_names(), " or "));
  refuse_model(fmt::format("the model '{}' is not served; {}, {}", *name, others, remedy));
}

}  // namespace foveal::server
