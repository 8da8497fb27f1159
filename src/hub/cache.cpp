#include "hub/cache.h"

#include <algorithm>
#include <limits>
#include <set>

#include "base/error.h"
#include "base/json.h"
#include "base/settings.h"
#include "checkpoint/adapters/adapter_folder.h"
#include "checkpoint/gguf/file_names.h"
#include "foveal/hub.h"
#include "hub/disk.h"
#include "hub/environment.h"
#include "hub/formats.h"
#include "hub/gguf_choices.h"
#include "hub/names.h"
#include "hub/resumable_download.h"
#include "platform/file.h"
#include "platform/json_file.h"

namespace foveal {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kPrefix = "models--";
constexpr int kAllLevels = std::numeric_limits<int>::max();

/// The object whose keys are a commit's files, or null. Like huggingface_hub, this ignores a damaged list.
Json read_tree(const fs::path& path) {
  try {
    const Json tree = read_json(path);
    return tree.contains("files") && tree.value("format_version", Json()) == 1 ? tree["files"] : Json();
  } catch (const InputError&) {
    return {};
  }
}

}  // namespace

RepoCache::RepoCache(const fs::path& root, const std::string& repo) {
  std::string name = std::string(kPrefix) + repo;
  if (const std::size_t slash = name.find('/'); slash != std::string::npos) name.replace(slash, 1, "--");
  folder_ = root / name;
}

std::optional<std::string> RepoCache::repo_in(const fs::path& folder) {
  std::string name = folder.filename();
  if (!name.starts_with(kPrefix) || !fs::is_directory(folder)) return std::nullopt;
  name.erase(0, kPrefix.size());
  if (const std::size_t dashes = name.find("--"); dashes != std::string::npos) name.replace(dashes, 2, "/");
  return name;
}

fs::path RepoCache::lock(const std::string& hash) const {
  return folder_.parent_path() / ".locks" / folder_.filename() / (hash + ".lock");
}

std::optional<std::string> RepoCache::commit_of(const std::string& revision) const {
  if (is_git_hash(revision)) return revision;
  const fs::path ref = folder_ / "refs" / revision;
  if (std::error_code unreadable; !fs::is_regular_file(ref, unreadable)) return std::nullopt;
  std::string commit = read_file(ref);
  commit.erase(commit.find_last_not_of(" \r\n") + 1);
  return is_git_hash(commit) ? std::optional(commit) : std::nullopt;
}

void RepoCache::set_commit(const std::string& revision, const std::string& commit) const {
  if (commit_of(revision) != commit) write_whole(folder_ / "refs" / revision, commit);
}

std::map<std::string, std::string> RepoCache::refs() const {
  std::map<std::string, std::string> commits;
  for (const std::string& name : files_under(folder_ / "refs", kAllLevels)) {
    if (const std::optional<std::string> commit = commit_of(name)) commits[name] = *commit;
  }
  return commits;
}

std::vector<std::string> RepoCache::commits_for(const std::string& revision) const {
  const std::optional<std::string> own = commit_of(revision);
  if (!own) return {};
  std::vector<std::string> commits = {*own};
  if (revision != "main") return commits;
  std::set<std::string> named;
  for (const auto& [name, commit] : refs()) named.insert(commit);
  std::multimap<fs::file_time_type, std::string, std::greater<>> older;
  std::error_code gone;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder_ / "snapshots", gone)) {
    const std::string commit = entry.path().filename();
    if (is_git_hash(commit) && !named.contains(commit)) older.emplace(entry.last_write_time(gone), commit);
  }
  for (const auto& [time, commit] : older) commits.push_back(commit);
  return commits;
}

std::set<std::string> RepoCache::files_of(const std::string& commit) const {
  return files_under(snapshot(commit), kAllLevels);
}

std::optional<Listing> RepoCache::listing_of(const std::string& commit) const {
  Json tree = read_tree(folder_ / ".listings" / commit);
  if (!tree.is_object()) tree = read_tree(folder_ / "trees" / (commit + ".json"));
  if (!tree.is_object()) return {};
  Listing listing;
  for (const auto& file : tree.items()) listing.add(file.key(), file.value());
  return listing;
}

void RepoCache::set_listing(const std::string& commit, const Listing& listing) const {
  Json tree = {{"format_version", 1}, {"files", Json::object()}};
  for (const std::string& file : listing.files) {
    if (!gguf::has_gguf_extension(file) && file != kWeightsFile && file != kIndexFile) continue;
    tree["files"][file]["size"] = listing.bytes.contains(file) ? Json(listing.bytes.at(file)) : Json();
  }
  write_whole(folder_ / ".listings" / commit, tree.dump());
}

void RepoCache::link(const std::string& commit, const std::string& file, const std::string& hash, bool is_new) const {
  const fs::path pointer = snapshot(commit) / file;
  if (std::error_code missing; fs::equivalent(pointer, blob(hash), missing)) return;
  fs::create_directories(pointer.parent_path());
  fs::remove(pointer);
  std::error_code no_links = std::make_error_code(std::errc::not_supported);
  if (may_make_symlinks()) fs::create_symlink(blob(hash).lexically_relative(pointer.parent_path()), pointer, no_links);
  if (!no_links) return;
  // Another snapshot may still link to a blob that was there before.
  if (!is_new) {
    fs::copy_file(blob(hash), partial_path(blob(hash)), fs::copy_options::overwrite_existing);
  }
  fs::rename(is_new ? blob(hash) : partial_path(blob(hash)), pointer);
}

void RepoCache::mark_absent(const std::string& commit, const std::string& file) const {
  const fs::path mark = folder_ / ".no_exist" / commit / file;
  if (!fs::exists(mark)) const CacheFile empty(mark);
}

std::vector<std::string> RepoCache::unsettled(const std::string& commit, std::vector<std::string> files) const {
  const Json tree = read_tree(folder_ / "trees" / (commit + ".json"));
  std::erase_if(files, [&](const std::string& file) {
    return fs::exists(snapshot(commit) / file) || fs::exists(folder_ / ".no_exist" / commit / file) ||
           (tree.is_object() && !tree.contains(file));
  });
  return files;
}

std::vector<std::string> shards_in(const fs::path& snapshot) {
  const Settings index = read_settings(snapshot / kIndexFile);
  const Settings weight_map = index.section("weight_map");
  std::set<std::string> shards;
  for (const Json& shard : weight_map.json()) {
    if (!shard.is_string() || !is_safe_relative_path(shard.get<std::string>())) {
      refuse("{} names a shard outside the model's folder; use another copy of the model", index.file());
    }
    shards.insert(shard.get<std::string>());
  }
  if (shards.empty()) refuse("{} names no shards; use another copy of the model", index.file());
  return {shards.begin(), shards.end()};
}

bool is_complete(const fs::path& snapshot) {
  const auto has = [&](const std::string& file) {
    std::error_code unreadable;
    return fs::exists(snapshot / file, unreadable);
  };
  if (!has(kConfigFile) || !(has(kTokenizerFile) || has("vocab.json"))) return false;
  if (has(kWeightsFile)) return true;
  try {
    return std::ranges::all_of(shards_in(snapshot), has);
  } catch (const InputError&) {
    return false;
  }
}

bool has_whole_adapter(const fs::path& folder) {
  std::error_code unreadable;
  return fs::exists(folder / kAdapterConfigFile, unreadable) && fs::exists(folder / kAdapterWeightsFile, unreadable);
}

bool is_in_hub_cache(const fs::path& path) {
  try {
    return path.native().starts_with((hub_cache_folder() / kPrefix).native());
  } catch (const Error&) {
    return false;  // Without a home there is no cache.
  }
}

}  // namespace foveal
