#include "cli/served_models.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/units.h"
#include "foveal/ranks.h"
#include "platform/machine.h"

namespace foveal {
namespace {

/// The first model also has those of --served-model-name.
std::vector<std::string> names_of(const std::string& model, const Arguments& arguments) {
  std::vector<std::string> names = model == arguments.model ? arguments.server.model_names : std::vector<std::string>();
  if (std::ranges::count(names, model) == 0) names.push_back(model);
  return names;
}

EngineOptions options_of(const std::string& model, const Arguments& arguments) {
  EngineOptions options = arguments.engine;
  // What is said of a repository holds for each of its GGUF models.
  for (const std::string& name : {model.substr(0, model.find(':')), model}) {
    if (arguments.tasks.contains(name)) options.task = arguments.tasks.at(name);
  }
  return options;
}

void refuse_options_of_one_model(const Arguments& arguments) {
  const EngineOptions& engine = arguments.engine;
  const std::pair<bool, const char*> options[] = {
      {!arguments.weights.empty(), "--weights"},
      {!engine.lora.empty(), "--lora"},
      {!engine.mmproj.empty(), "--mmproj"},
      {engine.draft == Draft::kModel || engine.draft == Draft::kMtp, "a --draft model or head"},
      {engine.task != Task::kAuto, "--task without MODEL="},
      {engine.device == Device::kCuda, "--device cuda"},
      {describe_launch().ranks > 1, "mpirun"}};
  for (const auto& [is_given, option] : options) {
    if (is_given) refuse("{} is for a server of one model; name exactly one", option);
  }
  if (arguments.models.empty() && !arguments.server.model_names.empty()) {
    refuse("--served-model-name is for the first MODEL; name one");
  }
}

}  // namespace

ServedModels::ServedModels(const Arguments& arguments, Console& console, const server::Log& log) {
  for (const auto& [model, task] : arguments.tasks) {
    if (!arguments.models.empty() && std::ranges::count(arguments.models, model) == 0) {
      refuse("--task is for {}, which is not among the MODELs; name it", model);
    }
  }
  for (const std::string& name : arguments.server.model_names) {
    if (name != arguments.model && std::ranges::count(arguments.models, name) > 0) {
      refuse("--served-model-name {} is the name of another model; choose a new one", name);
    }
  }
  arguments.models.size() == 1 ? load_one(arguments, console, log) : check_several(arguments, console, log);
}

std::int64_t ServedModels::divide_memory(const server::Options& options) {
  const std::int64_t all = options.memory_mib > 0 ? std::int64_t{options.memory_mib} << 20 : available_memory();
  request_bytes_ = options.memory_bytes(all / 8);
  const std::int64_t set_aside = request_bytes_ + server::Options::store_bytes(request_bytes_);
  if (all <= set_aside) {
    refuse("the server has {} of memory, and the requests alone need {}; raise --memory-mib, or lower --max-body-mib",
           format_bytes(all), format_bytes(set_aside));
  }
  return all - set_aside;
}

void ServedModels::load_one(const Arguments& arguments, Console& console, const server::Log& log) {
  const server::Options& options = arguments.server;
  Arguments own = arguments;
  if (options.memory_mib > 0) own.engine.memory_bytes = divide_memory(options);
  LoadedModel loaded = load_model(own, console);
  if (options.memory_mib == 0) request_bytes_ = options.memory_bytes(loaded.engine.request_memory());
  loaded.options.context = loaded.engine.context();
  const ModelInfo info = describe_model(loaded.folder, loaded.options);
  const std::int64_t bytes = std::ranges::find(info.memory, loaded.precision, &MemoryNeed::precision)->weight_bytes +
                             loaded.engine.statistics().kv_capacity_bytes;
  const auto model = std::make_shared<const server::CatalogModel>(names_of(arguments.model, arguments), loaded.folder,
                                                                  loaded.options, bytes);
  catalog_ = std::make_unique<server::Catalog>(std::vector{model});
  pool_ = std::make_unique<server::ModelPool>(bytes, options.unload_after_s ? *options.unload_after_s : INFINITY, log);
  pool_->adopt(model, std::move(loaded.engine));
}

void ServedModels::check_several(const Arguments& arguments, Console& console, const server::Log& log) {
  constexpr int kUsualUnloadAfterS = 300;
  refuse_options_of_one_model(arguments);
  const std::int64_t budget = divide_memory(arguments.server);
  pool_ =
      std::make_unique<server::ModelPool>(budget, arguments.server.unload_after_s.value_or(kUsualUnloadAfterS), log);
  if (arguments.models.empty()) {
    Arguments own = arguments;
    for (const auto& [model, task] : arguments.tasks) own.tasks[find_cached_model(model).id] = task;
    catalog_ = std::make_unique<server::Catalog>([own](const std::string& name) { return options_of(name, own); },
                                                 budget, log);
    if (catalog_->list().empty()) {
      console.notice(fmt::format("{} holds no model that foveal can run yet; `foveal pull MODEL` adds one",
                                 hub_cache_folder().string()));
    }
    return;
  }
  std::vector<server::CatalogEntry> models;
  for (const std::string& model : arguments.models) {
    const auto check = [&](const std::filesystem::path& folder, const EngineOptions& options) {
      server::check_share(model, folder, options, budget);
    };
    const auto [folder, options] =
        fetch_with_adapter(model, options_of(model, arguments), fetch_options(console), check);
    models.push_back(server::share_memory(names_of(model, arguments), folder, options, budget));
  }
  catalog_ = std::make_unique<server::Catalog>(std::move(models));
}

}  // namespace foveal
