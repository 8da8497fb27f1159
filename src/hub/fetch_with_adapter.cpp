#include "base/error.h"
#include "checkpoint/adapters/adapter_folder.h"
#include "foveal/hub.h"
#include "hub/cache.h"
#include "hub/fetch.h"

namespace foveal {
namespace {

namespace fs = std::filesystem;

fs::path fetch_base(const std::string& adapter, const fs::path& folder, const FetchOptions& options) {
  const AdapterBase base = read_adapter_base(folder);
  const std::string remedy = fmt::format("name the base model, and give {} as `lora`", adapter);
  if (base.name.empty()) refuse("the adapter {} does not say which model it was trained on; {}", adapter, remedy);
  // A downloaded file has no say in which of this machine's folders are read.
  std::error_code missing;
  const bool is_here = !is_in_hub_cache(folder) && fs::exists(base.name, missing);
  const auto id = ModelId::parse(base.revision.empty() ? base.name : base.name + "@" + base.revision);
  if (!is_here && !id) {
    refuse("the base model of {} is {}, which is no Hugging Face id but a path where the adapter was trained; {}",
           adapter, base.name, remedy);
  }
  try {
    fs::path path = is_here ? fetch_by_name(base.name, Wanted::kModelOrAdapter, options)
                            : fetch_by_id(*id, Wanted::kModelOrAdapter, options);
    if (is_adapter_folder(path)) refuse("{} is an adapter too; merge that into its own base first", base.name);
    return path;
  } catch (const InputError& error) {
    refuse("{} (that is the base model of {}; to use another, name it and give the adapter as `lora`)", error.what(),
           adapter);
  }
}

}  // namespace

fs::path fetch_model(const std::string& model, const FetchOptions& options) {
  fs::path path = fetch_by_name(model, Wanted::kModelOrAdapter, options);
  if (is_adapter_folder(path)) {
    refuse("{} is an adapter, and this needs a whole model; name its base model, or merge the two with PEFT", model);
  }
  return path;
}

FetchedModel fetch_with_adapter(const std::string& model, const EngineOptions& engine, const FetchOptions& fetching,
                                const ModelCheck& check) {
  FetchedModel fetched{.options = engine};
  fs::path& adapter = fetched.options.lora;
  FetchOptions options = fetching;
  options.without_mmproj |= !engine.mmproj.empty() || !(engine.load_vision_encoder || engine.load_audio_encoder);
  if (check) options.inspect = [&](const fs::path& path) { check(path, fetched.options); };

  if (!adapter.empty()) adapter = fetch_by_name(engine.lora, Wanted::kAdapter, options);
  fetched.path = fetch_by_name(model, Wanted::kModelOrAdapter, options);
  if (!is_adapter_folder(fetched.path)) return fetched;
  if (!adapter.empty()) {
    refuse("{} is an adapter itself, and foveal merges only one; name its base model, or leave out `lora`", model);
  }
  adapter = fetched.path;
  fetched.path = fetch_base(model, adapter, options);
  return fetched;
}

}  // namespace foveal
