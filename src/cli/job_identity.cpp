#include "cli/job_identity.h"

#include <algorithm>

#include "base/hash.h"
#include "checkpoint/adapters/adapter_folder.h"
#include "checkpoint/gguf/file_names.h"
#include "checkpoint/orbax/locate.h"
#include "families/open_source.h"
#include "hub/cache.h"
#include "hub/formats.h"
#include "jobs/plan.h"
#include "platform/file_status.h"

namespace foveal {
namespace {

namespace fs = std::filesystem;

std::string hashed(const Json& parts) {
  return fmt::format("{:08x}", hash_of(parts.dump(-1, ' ', false, Json::error_handler_t::replace)) >> 32);
}

bool is_folder(const fs::path& path) { return status_of(path).kind == FileStatus::kFolder; }

/// As the first release knew a model. Its results are still matched by this.
std::string name_of_model(const std::string& model) {
  if (!is_folder(model)) return model;
  std::error_code gone;
  std::uint64_t times = 0;
  for (const fs::directory_entry& entry : fs::directory_iterator(model)) {
    if (entry.path().extension() == ".safetensors") times += entry.last_write_time(gone).time_since_epoch().count();
  }
  return fmt::format("{} {}", fs::canonical(model).string(), times);
}

/// What a model's answers depend on.
class ModelContent {
 public:
  explicit ModelContent(Precision precision) : precision_(precision) {}

  /// A file of the Hugging Face cache is known by its commit and its name there.
  void add_cached(const fs::path& path) {
    const fs::path inside = path.lexically_relative(hub_cache_folder());
    fs::path from_commit;
    for (auto part = std::next(inside.begin(), 2); part != inside.end(); ++part) from_commit /= *part;
    commit_ = from_commit;
  }

  void add_model(const fs::path& folder, const std::string& prefix = "") {
    for (const std::string& name : small_files(false)) add(prefix + name, folder / name);
    for (const char* name : kRareFiles) add(prefix + name, folder / name);
    for (const fs::path& file : fs::directory_iterator(folder)) {
      if (file.extension() == ".safetensors") add(prefix + file.filename().string(), file);
    }
  }

  void add_gguf(const std::string& role, const fs::path& file) {
    for (const std::string& part : gguf::part_names(file.native())) add(role, part);
  }

  void add_adapter(const fs::path& folder) {
    add_model(folder, "adapter/");
    add(kAdapterConfigFile, folder / kAdapterConfigFile);
  }

  /// Orbax's small files hold the time of saving, and name the large ones. So those need not be read.
  void add_checkpoint(const fs::path& folder) {
    constexpr std::uintmax_t kSmallBytes = 1 << 20;
    std::error_code gone;
    for (const fs::path& file : fs::recursive_directory_iterator(folder, gone)) {
      if (fs::file_size(file, gone) <= kSmallBytes) add(file.lexically_relative(folder), file);
    }
  }

  void add(const std::string& name, const fs::path& file) {
    if (status_of(file).kind == FileStatus::kRegular) files_.emplace(name, file);
  }

  /// The hash of `describe(path)` for all the files.
  template <class Describe>
  std::string hash(const Describe& describe) const {
    Json parts = Json::array({name_of(precision_), commit_});
    for (const auto& [name, path] : files_) parts.push_back(Json::array({name, describe(path)}));
    return hashed(parts);
  }

 private:
  Precision precision_;
  std::string commit_;
  std::multimap<std::string, fs::path> files_;
};

ModelContent content_of(const std::string& name, const fs::path& path, const EngineOptions& options) {
  const auto source = open_source(path, {.mmproj = options.mmproj});
  ModelContent content(options.precision == Precision::kAuto ? source->own_precision() : options.precision);
  if (is_in_hub_cache(path) && path != name) {
    content.add_cached(path);
  } else if (is_folder(path)) {
    content.add_model(path);
    if (source->own_precision() == Precision::kAuto) content.add(kQuantizeConfigFile, path / kQuantizeConfigFile);
  } else {
    content.add_gguf("gguf", path);
  }
  content.add_gguf("mmproj", source->mmproj());
  if (is_folder(options.lora)) content.add_adapter(options.lora);
  return content;
}

/// Empty if some of it is not on the disk yet, or cannot be read. Loading says why.
std::optional<ModelContent> content_on_disk(const Arguments& arguments) {
  try {
    const auto [path, options] =
        fetch_with_adapter(arguments.model, arguments.engine, {.config_only = true, .cached_only = true});
    return content_of(arguments.model, path, options);
  } catch (const Error&) {
    return {};
  }
}

std::optional<ModelContent> find_content(const Arguments& arguments, const LoadedModel* loaded) {
  std::optional<ModelContent> content =
      loaded != nullptr ? content_of(arguments.model, loaded->folder, loaded->options) : content_on_disk(arguments);
  if (!content || arguments.weights.empty()) return content;
  const fs::path weights = loaded != nullptr ? loaded->weights : fs::path(arguments.weights);
  if (!is_folder(weights)) return {};
  content->add_checkpoint(orbax::locate(weights));
  return content;
}

/// It must not depend on what has been downloaded, so `auto` counts as what it is for most models.
Json describe_names(const Arguments& arguments) {
  const EngineOptions& engine = arguments.engine;
  Json names = {name_of_model(arguments.model), name_of_model(arguments.weights),
                name_of(engine.precision == Precision::kAuto ? Precision::kInt8 : engine.precision)};
  if (engine.lora.empty() && engine.mmproj.empty()) return names;
  return {names, name_of_model(engine.lora), engine.mmproj.string()};
}

Json describe_prompt(const Arguments& arguments, const jobs::Question& question, bool per_page) {
  const Request& request = question.of_files;
  // The prompt of `ocr` is the model's own, which is not known until that is loaded.
  Json prompt = request.messages.empty() ? "" : std::get<std::string>(request.messages.back().content.front());
  if (question.is_ocr) prompt = {"ocr", prompt};
  if (const auto& asked = question.transcription) prompt = {"transcribe", asked->language, asked->prompt};
  if (const auto& cut = question.cutting)
    prompt = {"pieces", cut->piece_seconds, cut->start, cut->end.value_or(0), prompt};
  if (request.trim_margins) prompt = {"trimmed", prompt};
  if (arguments.show_schema) prompt = {"schemas shown", prompt};
  if (const auto& retrieval = request.retrieval) {
    const auto* rerank = std::get_if<Rerank>(&retrieval->task);
    prompt = {rerank != nullptr ? Json(std::get<std::string>(rerank->query.front())) : Json(arguments.embed.dimensions),
              arguments.embed.is_query, retrieval->instruction.value_or(""), prompt};
  }
  Json pages = Json::array();  // They choose among items that are pages, and change those that are documents.
  if (!per_page) {
    for (const PageRange range : request.pages) pages.push_back({range.first, range.last});
  }
  const Json think = request.think ? Json(*request.think) : Json();
  return {prompt,
          arguments.system.value_or(""),
          request.reasoning_effort.empty() ? think : Json(request.reasoning_effort),
          arguments.hide_schema,
          per_page,
          pages};
}

}  // namespace

jobs::JobIdentity identify_job(const Arguments& arguments, const jobs::Question& question, bool per_page,
                               const LoadedModel* loaded, const std::set<jobs::JobIdentity>& known) {
  jobs::JobIdentity job{.model = hashed(describe_names(arguments)),
                        .prompt = hashed(describe_prompt(arguments, question, per_page)),
                        .schema = hashed(question.of_files.schema)};
  const std::optional<ModelContent> content = find_content(arguments, loaded);
  if (!content) return job;
  job.files = content->hash(
      [](const fs::path& file) { return Json::array({fs::canonical(file).string(), status_of(file).changed_ns}); });
  const auto unchanged = std::ranges::find(known, job.files, &jobs::JobIdentity::files);
  job.content = unchanged != known.end() ? unchanged->content : content->hash(jobs::hash_of_file);
  return job;
}

}  // namespace foveal
