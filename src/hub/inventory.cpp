#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>
#include <sstream>

#include "base/ascii.h"
#include "base/error.h"
#include "checkpoint/adapters/adapter_folder.h"
#include "checkpoint/gguf/file_names.h"
#include "foveal/hub.h"
#include "hub/cache.h"
#include "hub/disk.h"
#include "hub/gguf_choices.h"
#include "hub/lock.h"
#include "hub/names.h"
#include "platform/file.h"

namespace foveal {
namespace {

namespace fs = std::filesystem;

/// Sorted. Empty if the folder is missing or unreadable.
template <class Iterator = fs::directory_iterator>
std::set<fs::path> entries_of(const fs::path& folder) {
  std::error_code missing;
  return {Iterator(folder, fs::directory_options::skip_permission_denied, missing), Iterator()};
}

/// Where the files under `folder` really are, with links followed and each file named once.
std::set<fs::path> real_files(const fs::path& folder) {
  std::set<fs::path> files;
  for (const fs::path& path : entries_of<fs::recursive_directory_iterator>(folder)) {
    if (std::error_code gone; fs::is_regular_file(path, gone)) files.insert(fs::canonical(path, gone));
  }
  return files;
}

std::vector<CachedRevision> revisions_of(const RepoCache& cache) {
  std::vector<CachedRevision> revisions;
  std::set<fs::path> unnamed = entries_of(cache.folder() / "snapshots");
  for (const auto& [name, commit] : cache.refs()) {
    revisions.push_back({name, cache.snapshot(commit)});
    unnamed.erase(cache.snapshot(commit));
  }
  for (const fs::path& snapshot : unnamed) {
    if (fs::is_directory(snapshot)) revisions.push_back({snapshot.filename(), snapshot});
  }
  for (CachedRevision& revision : revisions) {
    revision.complete = is_complete(revision.folder);
    revision.is_adapter = is_adapter_folder(revision.folder) && has_whole_adapter(revision.folder);
  }
  return revisions;
}

std::int64_t bytes_of(const std::set<fs::path>& files) {
  std::int64_t bytes = 0;
  for (const fs::path& file : files) bytes += std::max<std::int64_t>(0, size_on_disk(file));
  return bytes;
}

CachedModel describe(const std::string& repo) {
  const RepoCache cache(hub_cache_folder(), repo);
  return {repo, cache.folder(), bytes_of(real_files(cache.folder())), revisions_of(cache)};
}

/// Where the parts of a GGUF model really are.
std::set<fs::path> real_parts(const CachedModel& model) {
  std::set<fs::path> files;
  for (const CachedRevision& revision : model.revisions) {
    for (const std::string& part : gguf::part_names(revision.folder.native())) {
      if (std::error_code gone; fs::is_regular_file(part, gone)) files.insert(fs::canonical(part, gone));
    }
  }
  return files;
}

std::vector<CachedModel> ggufs_of(const CachedModel& repository) {
  const RepoCache cache(hub_cache_folder(), repository.id);
  std::map<std::string, std::vector<CachedRevision>> by_tag;
  for (const CachedRevision& revision : repository.revisions) {
    const std::string commit = revision.folder.filename();
    const std::set<std::string> present = cache.files_of(commit);
    const auto is_present = [&](const std::string& part) { return present.contains(part); };
    for (const GgufChoice& choice : gguf_choices(cache.listing_of(commit).value_or(Listing{present}).files)) {
      if (std::ranges::none_of(choice.parts, is_present)) continue;
      by_tag[choice.tag].push_back({revision.name, revision.folder / choice.parts.front(), choice.is_among(present)});
    }
  }
  std::vector<CachedModel> models;
  for (const auto& [tag, revisions] : by_tag) {
    CachedModel& model = models.emplace_back(CachedModel{repository.id + ":" + tag, cache.folder(), 0, revisions, tag});
    model.bytes = bytes_of(real_parts(model));
  }
  return models;
}

/// Its GGUF models, and itself unless it has nothing else that runs.
std::vector<CachedModel> models_of(CachedModel repository) {
  std::vector<CachedModel> models = ggufs_of(repository);
  const auto runs = [](const CachedRevision& revision) { return revision.complete || revision.is_adapter; };
  if (models.empty() || std::ranges::any_of(repository.revisions, runs)) {
    for (const CachedModel& model : models) repository.bytes -= model.bytes;
    models.push_back(std::move(repository));
  } else if (models.size() == 1) {
    models.front().bytes = repository.bytes;  // No other model shares its mmproj.
  }
  return models;
}

/// huggingface_hub may keep a large file once for all models, as blobs/XX/HASH, with its users listed in HASH.refs.
void remove_if_unused(const fs::path& root, const fs::path& shared_blob) {
  const fs::path users = shared_blob.string() + ".refs";
  if (!fs::is_regular_file(users)) return;
  const CacheLock lock(shared_blob.string() + ".lock", [] {});
  std::istringstream lines(read_file(users));
  for (std::string user; std::getline(lines, user);) {
    if (fs::exists(root / user)) return;
  }
  fs::remove(shared_blob);
  fs::remove(users);
}

/// Gives the blobs that have lost their last link.
std::set<fs::path> unlink_gguf(const CachedModel& model) {
  std::set<fs::path> blobs;
  for (const CachedRevision& revision : model.revisions) {
    for (const fs::path part : gguf::part_names(revision.folder.native())) {
      if (fs::is_symlink(part)) blobs.insert(model.folder / "blobs" / fs::read_symlink(part).filename());
      fs::remove(part);
    }
  }
  const std::set<fs::path> kept = real_files(model.folder / "snapshots");
  std::erase_if(blobs, [&](const fs::path& blob) { return kept.contains(fs::weakly_canonical(blob)); });
  return blobs;
}

bool has_only_mmprojs(const fs::path& snapshots) {
  return std::ranges::all_of(entries_of<fs::recursive_directory_iterator>(snapshots), [](const fs::path& path) {
    return fs::is_directory(path) || gguf::is_mmproj_name(path.native());
  });
}

/// Gives back a name that has an owner, or that no cached model has.
std::string cached_id_for(const std::string& name, NameMatch match, bool is_gguf) {
  if (name.find('/') != std::string::npos) return name;
  std::vector<std::string> cached;
  for (const fs::path& folder : entries_of(hub_cache_folder())) {
    const std::optional<std::string> repo = RepoCache::repo_in(folder);
    if (repo && !(is_gguf && ggufs_of(describe(*repo)).empty())) cached.push_back(*repo);
  }
  const std::vector<std::string> meant = ids_meant_by(name, cached, match);
  if (meant.size() > 1) refuse("'{}' may mean {}; give the whole id", name, fmt::join(meant, " or "));
  return meant.empty() ? name : meant.front();
}

}  // namespace

std::string complete_model_name(const std::string& model) {
  if (std::error_code unreadable; fs::exists(model, unreadable)) return model;
  const std::string name = model.substr(0, model.find_first_of("@:"));
  const bool has_tag = model.find(':') != std::string::npos;
  std::string id = cached_id_for(name, NameMatch::kStart, has_tag);
  if (id != name && !has_tag) {
    if (const std::vector<CachedModel> models = models_of(describe(id)); models.size() == 1) id = models.front().id;
  }
  return id + model.substr(name.size());
}

std::vector<CachedModel> list_cached_models() {
  std::vector<CachedModel> models;
  for (const fs::path& folder : entries_of(hub_cache_folder())) {
    if (const std::optional<std::string> repo = RepoCache::repo_in(folder)) {
      std::ranges::move(models_of(describe(*repo)), std::back_inserter(models));
    }
  }
  std::ranges::sort(models, {}, &CachedModel::id);
  return models;
}

CachedModel find_cached_model(const std::string& id) {
  // What is found here may be removed, so a part of its name is not enough.
  const std::string name = id.substr(0, id.find(':'));
  const std::string whole = cached_id_for(name, NameMatch::kWhole, name != id) + id.substr(name.size());
  const ModelId parsed = ModelId::parse(whole).value_or(ModelId{whole});
  if (id.find('@') != std::string::npos && parsed.repo != whole) {
    refuse("a model's revisions share their files and go together; name {} without the @",
           ModelId{.repo = parsed.repo, .tag = parsed.tag}.text());
  }
  for (const fs::path& folder : entries_of(hub_cache_folder())) {
    if (RepoCache::repo_in(folder) != parsed.repo) continue;
    if (parsed.tag.empty()) return describe(parsed.repo);
    for (const CachedModel& model : models_of(describe(parsed.repo))) {
      if (lowercase(model.tag) == lowercase(parsed.tag)) return model;
    }
  }
  refuse("{} is not a model in {}; `foveal list` shows those that are", id, hub_cache_folder().string());
}

void remove_cached_model(const CachedModel& model) {
  try {
    const fs::path root = fs::canonical(model.folder.parent_path());
    const std::set<fs::path> blobs = real_files(model.folder / "blobs");
    if (!model.tag.empty()) {
      for (const fs::path& blob : unlink_gguf(model)) fs::remove(blob);
    }
    if (model.tag.empty() || has_only_mmprojs(model.folder / "snapshots")) fs::remove_all(model.folder);
    for (const fs::path& blob : blobs) {
      if (blob.parent_path().parent_path() == root / "blobs") remove_if_unused(root, blob);
    }
  } catch (const fs::filesystem_error& error) {
    fail("cannot remove {}: {}; check the cache's permissions", error.path1().string(), error.code().message());
  }
}

}  // namespace foveal
