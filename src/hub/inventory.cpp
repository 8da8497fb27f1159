#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <sstream>

#include "base/error.h"
#include "foveal/hub.h"
#include "hub/cache.h"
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
  const fs::path refs = cache.folder() / "refs";
  for (const fs::path& ref : entries_of<fs::recursive_directory_iterator>(refs)) {
    const std::string name = ref.lexically_relative(refs);
    if (const std::optional<std::string> commit = cache.commit_of(name)) {
      revisions.push_back({name, cache.snapshot(*commit)});
      unnamed.erase(cache.snapshot(*commit));
    }
  }
  for (const fs::path& snapshot : unnamed) {
    if (fs::is_directory(snapshot)) revisions.push_back({snapshot.filename(), snapshot});
  }
  for (CachedRevision& revision : revisions) revision.complete = is_complete(revision.folder);
  return revisions;
}

CachedModel describe(const std::string& repo) {
  const RepoCache cache(hub_cache_folder(), repo);
  CachedModel model{.id = repo, .folder = cache.folder(), .revisions = revisions_of(cache)};
  for (const fs::path& file : real_files(cache.folder())) {
    std::error_code gone;
    if (const std::uintmax_t bytes = fs::file_size(file, gone); !gone) model.bytes += static_cast<std::int64_t>(bytes);
  }
  return model;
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

/// Gives back a name that has an owner, or that no cached model has.
std::string cached_id_for(const std::string& name, NameMatch match) {
  if (name.find('/') != std::string::npos) return name;
  std::vector<std::string> cached;
  for (const fs::path& folder : entries_of(hub_cache_folder())) {
    if (const std::optional<std::string> repo = RepoCache::repo_in(folder)) cached.push_back(*repo);
  }
  const std::vector<std::string> meant = ids_meant_by(name, cached, match);
  if (meant.size() > 1) refuse("'{}' may mean {}; give the whole id", name, fmt::join(meant, " or "));
  return meant.empty() ? name : meant.front();
}

}  // namespace

std::string complete_model_name(const std::string& model) {
  if (std::error_code unreadable; fs::exists(model, unreadable)) return model;
  const std::string name = model.substr(0, model.find('@'));
  return cached_id_for(name, NameMatch::kStart) + model.substr(name.size());
}

std::vector<CachedModel> list_cached_models() {
  std::vector<CachedModel> models;
  for (const fs::path& folder : entries_of(hub_cache_folder())) {
    if (const std::optional<std::string> repo = RepoCache::repo_in(folder)) models.push_back(describe(*repo));
  }
  std::ranges::sort(models, {}, &CachedModel::id);
  return models;
}

CachedModel find_cached_model(const std::string& id) {
  // What is found here may be removed, so a part of its name is not enough.
  const std::string whole = cached_id_for(id, NameMatch::kWhole);
  for (const fs::path& folder : entries_of(hub_cache_folder())) {
    if (RepoCache::repo_in(folder) == whole) return describe(whole);
  }
  if (const std::optional<ModelId> parsed = ModelId::parse(id); parsed && parsed->repo != id) {
    refuse("a model's revisions share their files and go together; name {} without the @", parsed->repo);
  }
  refuse("{} is not a model in {}; `foveal list` shows those that are", id, hub_cache_folder().string());
}

void remove_cached_model(const CachedModel& model) {
  try {
    const fs::path root = fs::canonical(model.folder.parent_path());
    const std::set<fs::path> blobs = real_files(model.folder / "blobs");
    fs::remove_all(model.folder);
    for (const fs::path& blob : blobs) {
      if (blob.parent_path().parent_path() == root / "blobs") remove_if_unused(root, blob);
    }
  } catch (const fs::filesystem_error& error) {
    fail("cannot remove {}: {}; check the cache's permissions", error.path1().string(), error.code().message());
  }
}

}  // namespace foveal
