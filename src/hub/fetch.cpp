#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/settings.h"
#include "checkpoint/adapters/adapter_folder.h"
#include "checkpoint/gguf/file_names.h"
#include "foveal/hub.h"
#include "hub/cache.h"
#include "hub/client.h"
#include "hub/disk.h"
#include "hub/download.h"
#include "hub/gguf_choices.h"
#include "hub/retry.h"
#include "platform/json_file.h"

namespace foveal {
namespace {

namespace fs = std::filesystem;
using Names = std::vector<std::string>;

/// Gets one model from the cache and the hub.
class Fetch {
 public:
  Fetch(ModelId id, const FetchOptions& options)
      : id_(std::move(id)), options_(options), cache_(hub_cache_folder(), id_.repo) {}

  fs::path run() {
    const std::optional<std::string> commit = cache_.commit_of(id_.revision);
    if (!commit || options_.refresh) return from_hub();
    fs::path snapshot = cache_.snapshot(*commit);
    if (!has_enough(snapshot)) return from_hub();
    if (!options_.config_only) settle_small_files(*commit);
    options_.inspect(snapshot);
    return snapshot;
  }

 private:
  bool wants_weights() const { return !options_.config_only && !options_.without_weights; }

  bool has_enough(const fs::path& snapshot) const {
    if (wants_weights()) return is_complete(snapshot);
    const bool has_tokenizer = fs::exists(snapshot / kTokenizerFile) || fs::exists(snapshot / "vocab.json");
    return fs::exists(snapshot / kConfigFile) && (options_.config_only || has_tokenizer);
  }

  /// Another program may have cached only the files that it wanted. The model may well run without the others.
  void settle_small_files(const std::string& commit) {
    const Names unsettled = cache_.unsettled(commit, small_files(fs::exists(cache_.snapshot(commit) / kTokenizerFile)));
    if (unsettled.empty()) return;
    try {
      HubClient client(id_, options_.on_notice);
      client.never_wait();
      get_small_files(client, client.find_commit(commit), unsettled);
    } catch (const std::runtime_error& error) {
      options_.on_notice(
          fmt::format("running without any {} that the model has: {}", fmt::join(unsettled, ", "), cause_of(error)));
    }
  }

  fs::path from_hub() {
    HubClient client(id_, options_.on_notice);
    const Commit commit = client.find_commit(id_.revision);
    check_listing(commit.listing);
    fs::path snapshot = cache_.snapshot(commit.hash);

    const bool has_tokenizer_json = commit.listing.files.contains(kTokenizerFile);
    Names wanted = small_files(has_tokenizer_json);
    const auto is_listed = [&](const char* name) { return commit.listing.files.contains(name); };
    std::ranges::copy_if(kRareFiles, std::back_inserter(wanted), is_listed);
    std::ranges::copy_if(kRetrievalFiles, std::back_inserter(wanted), is_listed);
    get_small_files(client, commit, options_.config_only ? Names{kConfigFile} : wanted);
    inspect(snapshot, commit.listing);
    if (wants_weights()) download(client, cache_, find_files(client, commit, weights(client, commit)), options_);
    // Last, so that an interrupted update leaves the revision on its old, whole snapshot.
    cache_.set_commit(id_.revision, commit.hash);
    return snapshot;
  }

  void check_listing(const Listing& listing) const {
    refuse_other_formats(id_.text(), listing);
    if (!listing.files.contains(kConfigFile) || (!listing.has_weights() && wants_weights())) {
      refuse("{} has no {}; use a model saved by transformers", id_.text(),
             listing.files.contains(kConfigFile) ? kWeightsFile : kConfigFile);
    }
    if (!options_.config_only && !listing.files.contains(kTokenizerFile) && !listing.files.contains("vocab.json")) {
      refuse("{} has no {}; use a copy of the model that has its tokenizer", id_.text(), kTokenizerFile);
    }
  }

  void inspect(const fs::path& snapshot, const Listing& listing) const {
    try {
      options_.inspect(snapshot);
    } catch (const InputError& error) {
      const Settings config = read_settings(snapshot / kConfigFile);
      if (listing.base_model.empty() || !(config.has("quantization_config") || config.has("quantization"))) throw;
      refuse("{} (this one was made from {})", error.what(), listing.base_model);
    }
  }

  Names weights(HubClient& client, const Commit& commit) const {
    if (commit.listing.files.contains(kWeightsFile)) return {kWeightsFile};
    get_small_files(client, commit, {kIndexFile});
    Names shards = shards_in(cache_.snapshot(commit.hash));
    for (const std::string& shard : shards) {
      if (!commit.listing.files.contains(shard)) {
        refuse("{} lacks {}, which its index names; use another revision or copy of it", id_.text(), shard);
      }
    }
    return shards;
  }

  void get_small_files(HubClient& client, const Commit& commit, const Names& wanted) const {
    Names names = wanted;
    std::erase_if(names, [&](const std::string& name) { return !commit.listing.files.contains(name); });
    download(client, cache_, find_files(client, commit, names),
             {.refresh = options_.refresh, .on_notice = options_.on_notice});
    for (const std::string& name : wanted) {
      if (!commit.listing.files.contains(name)) cache_.mark_absent(commit.hash, name);
    }
  }

  static std::vector<RemoteFile> find_files(HubClient& client, const Commit& commit, const Names& names) {
    std::vector<RemoteFile> files;
    files.reserve(names.size());
    for (const std::string& name : names) files.push_back(client.find_file(commit.hash, name));
    return files;
  }

  ModelId id_;
  const FetchOptions& options_;
  RepoCache cache_;
};

fs::path check_folder(const fs::path& folder, const FetchOptions& options) {
  Listing listing;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    listing.files.insert(entry.path().filename());
  }
  if (error) refuse("cannot read {}: {}; check its permissions", folder.string(), error.message());
  std::vector<GgufChoice> ggufs;
  if (!listing.has_weights() && !is_adapter_folder(folder)) {
    ggufs = gguf_choices(files_under(folder, listing.files.contains(kConfigFile) ? 0 : 1));
  }
  if (ggufs.size() > 1) {
    Names files;
    for (const GgufChoice& choice : ggufs) files.push_back(choice.parts.front());
    refuse("{} holds several GGUF models; name one of its files: {}", folder.string(), fmt::join(files, ", "));
  }
  if (ggufs.empty()) refuse_other_formats(folder, listing);
  fs::path path = ggufs.empty() ? folder : folder / ggufs.front().parts.front();
  options.inspect(path);
  return path;
}

[[noreturn]] void refuse_name(const std::string& model) {
  if (model.starts_with("http://") || model.starts_with("https://") || model.starts_with("hf://")) {
    refuse("{} is a URL; name the model as owner/name, such as Qwen/Qwen3-VL-2B-Instruct", model);
  }
  if (model.find('@') != std::string::npos && ModelId::parse(model.substr(0, model.find('@')))) {
    refuse("{} has a malformed revision; put a branch, tag or commit after the @", model);
  }
  if (model.find('/') != std::string::npos) refuse("there is no folder {}; check the path", model);
  refuse("'{}' is neither a folder nor a Hugging Face id; an id is owner/name, such as Qwen/Qwen3-VL-2B-Instruct",
         model);
}

}  // namespace

fs::path fetch_model(const std::string& model, const FetchOptions& options) {
  std::error_code error;
  const fs::file_status status = fs::status(model, error);
  if (fs::is_directory(status)) return check_folder(model, options);
  if (fs::exists(status)) {
    if (!gguf::has_gguf_extension(model) && !gguf::is_gguf(model)) {
      refuse("{} is a file; MODEL comes first, and is a folder, a GGUF file or a Hugging Face id", model);
    }
    options.inspect(model);
    return model;
  }
  const std::optional<ModelId> id = ModelId::parse(complete_model_name(model));
  if (!id) refuse_name(model);
  try {
    return Fetch(*id, options).run();
  } catch (const fs::filesystem_error& failure) {
    fail_to_write(failure.path2().empty() ? failure.path1() : failure.path2(), failure.code());
  }
}

}  // namespace foveal
