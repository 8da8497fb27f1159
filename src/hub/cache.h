#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "hub/formats.h"

namespace foveal {

/// One model's part of the Hugging Face cache, in huggingface_hub's layout:
///
///     models--OWNER--NAME/blobs/HASH               a file's bytes
///                        /snapshots/COMMIT/FILE    a link to its blob
///                        /refs/REVISION            the commit of a branch or tag
///                        /.no_exist/COMMIT/FILE    marks a file that the commit lacks
///                        /trees/COMMIT.json        the commit's file list, which only huggingface_hub writes
///                        /.listings/COMMIT         the same for GGUF files, which only foveal writes
///     .locks/models--OWNER--NAME/HASH.lock         held while a blob downloads
class RepoCache {
 public:
  RepoCache(const std::filesystem::path& root, const std::string& repo);

  /// The model that a folder of the cache holds, or nothing if it holds something else.
  static std::optional<std::string> repo_in(const std::filesystem::path& folder);

  const std::filesystem::path& folder() const { return folder_; }
  std::filesystem::path blob(const std::string& hash) const { return folder_ / "blobs" / hash; }
  std::filesystem::path snapshot(const std::string& commit) const { return folder_ / "snapshots" / commit; }
  std::filesystem::path lock(const std::string& hash) const;

  std::optional<std::string> commit_of(const std::string& revision) const;
  void set_commit(const std::string& revision, const std::string& commit) const;
  /// The revision's commit first. Fetching one GGUF file may move main on from the others, so for main those that no
  /// revision names follow, the newest first.
  std::vector<std::string> commits_for(const std::string& revision) const;
  /// The commit of each branch and tag.
  std::map<std::string, std::string> refs() const;

  /// Those that are cached.
  std::set<std::string> files_of(const std::string& commit) const;
  /// All the GGUF files that the commit has, and those that show it to have safetensors. Nothing if that is not known.
  std::optional<Listing> listing_of(const std::string& commit) const;
  void set_listing(const std::string& commit, const Listing& listing) const;

  /// Where links cannot be made, the snapshot gets the blob itself if that `is_new`, and otherwise a copy.
  void link(const std::string& commit, const std::string& file, const std::string& hash, bool is_new) const;
  void mark_absent(const std::string& commit, const std::string& file) const;

  /// Those of `files` that are not cached and not known to be absent from the commit.
  std::vector<std::string> unsettled(const std::string& commit, std::vector<std::string> files) const;

 private:
  std::filesystem::path folder_;
};

/// The files that the index in `snapshot` names.
std::vector<std::string> shards_in(const std::filesystem::path& snapshot);

/// Whether the config, the tokenizer and all the weights are there.
bool is_complete(const std::filesystem::path& snapshot);
bool has_whole_adapter(const std::filesystem::path& folder);

/// By its spelling alone.
bool is_in_hub_cache(const std::filesystem::path& path);

}  // namespace foveal
