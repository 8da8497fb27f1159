#include "cli/job_identity.h"

#include <algorithm>

#include "base/hash.h"
#include "checkpoint/orbax/locate.h"
#include "hub/cache.h"
#include "hub/formats.h"
#include "hub/names.h"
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
  void add_commit(const std::string& commit) { commit_ = commit; }

  void add_model(const fs::path& folder) {
    for (const std::string& name : small_files(false)) add(folder, folder / name);
    for (const char* name : kRareFiles) add(folder, folder / name);
    for (const fs::path& file : fs::directory_iterator(folder)) {
      if (file.extension() == ".safetensors") add(folder, file);
    }
  }

  /// Orbax's small files hold the time of saving, and name the large ones. So those need not be read.
  void add_checkpoint(const fs::path& folder) {
    constexpr std::uintmax_t kSmallBytes = 1 << 20;
    std::error_code gone;
    for (const fs::path& file : fs::recursive_directory_iterator(folder, gone)) {
      if (fs::file_size(file, gone) <= kSmallBytes) add(folder, file);
    }
  }

  /// The hash of `describe(path)` for all the files.
  template <class Describe>
  std::string hash(Precision precision, const Describe& describe) const {
    Json parts = Json::array({name_of(precision), commit_});
    for (const auto& [name, path] : files_) parts.push_back(Json::array({name, describe(path)}));
    return hashed(parts);
  }

 private:
  void add(const fs::path& folder, const fs::path& file) {
    if (status_of(file).kind == FileStatus::kRegular) files_.emplace(file.lexically_relative(folder), file);
  }

  std::string commit_;
  std::multimap<std::string, fs::path> files_;
};

std::optional<std::string> cached_commit(const std::string& model) {
  const std::optional<ModelId> id = ModelId::parse(model);
  return id ? RepoCache(hub_cache_folder(), id->repo).commit_of(id->revision) : std::nullopt;
}

/// Empty if some of it is not on the disk yet.
std::optional<ModelContent> find_content(const Arguments& arguments, const LoadedModel* loaded) {
  ModelContent content;
  if (is_folder(arguments.model)) {
    content.add_model(arguments.model);
  } else if (const auto commit =
                 loaded != nullptr ? loaded->folder.filename().string() : cached_commit(arguments.model)) {
    content.add_commit(*commit);
  } else {
    return {};
  }
  if (arguments.weights.empty()) return content;
  const fs::path weights = loaded != nullptr ? loaded->weights : fs::path(arguments.weights);
  if (!is_folder(weights)) return {};
  content.add_checkpoint(orbax::locate(weights));
  return content;
}

Json describe_prompt(const Arguments& arguments, const jobs::Question& question, bool per_page) {
  const Request& request = question.of_files;
  // The prompt of `ocr` is the model's own, which is not known until that is loaded.
  Json prompt = request.messages.empty() ? "" : std::get<std::string>(request.messages.back().content.front());
  if (question.is_ocr) prompt = {"ocr", prompt};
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
  const Precision asked = arguments.engine.precision;
  Precision precision = asked == Precision::kAuto ? Precision::kInt8 : asked;
  jobs::JobIdentity job{
      .model = hashed({name_of_model(arguments.model), name_of_model(arguments.weights), name_of(precision)}),
      .prompt = hashed(describe_prompt(arguments, question, per_page)),
      .schema = hashed(question.of_files.schema)};
  const std::optional<ModelContent> content = find_content(arguments, loaded);
  if (!content) return job;
  if (loaded != nullptr) precision = loaded->precision;
  job.files = content->hash(precision, [](const fs::path& file) {
    return Json::array({fs::canonical(file).string(), status_of(file).changed_ns});
  });
  const auto unchanged = std::ranges::find(known, job.files, &jobs::JobIdentity::files);
  job.content = unchanged != known.end() ? unchanged->content : content->hash(precision, jobs::hash_of_file);
  return job;
}

}  // namespace foveal
