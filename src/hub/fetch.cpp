#include "hub/fetch.h"

#include <fmt/ranges.h>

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
#include "hub/fetch_gguf.h"
#include "hub/gguf_choices.h"
#include "hub/retry.h"
#include "platform/json_file.h"

namespace foveal {
namespace {

namespace fs = std::filesystem;
using Names = std::vector<std::string>;

/// Gets one model or adapter from the cache and the hub.
class Fetch {
 public:
  Fetch(ModelId id, Wanted wanted, const FetchOptions& options)
      : id_(std::move(id)), wanted_(wanted), options_(options), cache_(hub_cache_folder(), id_.repo) {}

  fs::path run() {
    const std::optional<std::string> commit = cache_.commit_of(id_.revision);
    if (std::optional<fs::path> cached = commit && !options_.refresh ? from_cache(*commit) : std::nullopt) {
      return *std::move(cached);
    }
    if (options_.cached_only) fail("{} is not in the cache; `foveal pull` downloads it", id_.text());
    return from_hub();
  }

 private:
  std::optional<fs::path> from_cache(const std::string& commit) {
    if (!id_.tag.empty()) return find_cached_gguf(id_, options_);
    fs::path snapshot = cache_.snapshot(commit);
    if (has_whole_adapter(snapshot) && (wanted_ == Wanted::kAdapter || is_adapter_folder(snapshot))) {
      settle_small_files(commit);
      return snapshot;
    }
    if (wanted_ == Wanted::kAdapter || is_adapter_folder(snapshot)) return {};
    if (auto gguf = is_complete(snapshot) ? std::nullopt : find_cached_gguf(id_, options_)) return gguf;
    if (!has_enough(snapshot)) return {};
    if (!options_.config_only) settle_small_files(commit);
    options_.inspect(snapshot);
    return snapshot;
  }

  bool wants_weights() const { return !options_.config_only && !options_.without_weights; }

  bool has_enough(const fs::path& snapshot) const {
    if (wants_weights()) return is_complete(snapshot);
    const bool has_tokenizer = fs::exists(snapshot / kTokenizerFile) || fs::exists(snapshot / "vocab.json");
    return fs::exists(snapshot / kConfigFile) && (options_.config_only || has_tokenizer);
  }

  /// Another program may have cached only the files that it wanted. The model may well run without the others.
  void settle_small_files(const std::string& commit) {
    const Names unsettled = cache_.unsettled(commit, small_files(fs::exists(cache_.snapshot(commit) / kTokenizerFile)));
    if (unsettled.empty() || options_.cached_only) return;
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
    const Listing& listing = commit.listing;
    if (!id_.tag.empty()) return download_gguf(id_, client, commit.hash, options_);
    if (wanted_ == Wanted::kAdapter || (!listing.has_weights() && listing.files.contains(kAdapterConfigFile))) {
      return download_adapter(client, commit);
    }
    if (!listing.has_weights() && !gguf_choices(listing.files).empty()) {
      return download_gguf(id_, client, commit.hash, options_);
    }
    return download_model(client, commit);
  }

  static Names small_files_of(const Listing& listing, bool config_only) {
    Names names = config_only ? Names{kConfigFile} : small_files(listing.files.contains(kTokenizerFile));
    const auto is_listed = [&](const char* name) { return listing.files.contains(name); };
    if (is_listed(kQuantizeConfigFile)) names.emplace_back(kQuantizeConfigFile);
    if (config_only) return names;
    std::ranges::copy_if(kRareFiles, std::back_inserter(names), is_listed);
    std::ranges::copy_if(kRetrievalFiles, std::back_inserter(names), is_listed);
    return names;
  }

  /// An adapter's weights are few, and may change the shape of the model. So they are always fetched.
  fs::path download_adapter(HubClient& client, const Commit& commit) {
    const std::set<std::string>& listed = commit.listing.files;
    if (!listed.contains(kAdapterConfigFile)) {
      refuse("{} has no {}; name an adapter that PEFT saved", id_.text(), kAdapterConfigFile);
    }
    if (!listed.contains(kAdapterWeightsFile)) {
      refuse("{} has no {}{}; load it with PEFT, and save it again", id_.text(), kAdapterWeightsFile,
             listed.contains(kPickledAdapterFile) ? ", only a PyTorch pickle" : "");
    }
    Names names = small_files_of(commit.listing, false);
    names.emplace_back(kAdapterConfigFile);
    get_small_files(client, commit, names);
    download(client, cache_, client.find_files(commit.hash, {kAdapterWeightsFile}), options_);
    cache_.set_commit(id_.revision, commit.hash);
    return cache_.snapshot(commit.hash);
  }

  fs::path download_model(HubClient& client, const Commit& commit) {
    check_listing(commit.listing);
    fs::path snapshot = cache_.snapshot(commit.hash);
    get_small_files(client, commit, small_files_of(commit.listing, options_.config_only));
    inspect(snapshot, commit.listing);
    if (wants_weights()) download(client, cache_, client.find_files(commit.hash, weights(client, commit)), options_);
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
    download(client, cache_, client.find_files(commit.hash, names),
             {.refresh = options_.refresh, .on_notice = options_.on_notice});
    for (const std::string& name : wanted) {
      if (!commit.listing.files.contains(name)) cache_.mark_absent(commit.hash, name);
    }
  }

  ModelId id_;
  Wanted wanted_;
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
  if (is_adapter_folder(folder)) return folder;
  std::vector<GgufChoice> ggufs;
  if (!listing.has_weights()) ggufs = gguf_choices(files_under(folder, listing.files.contains(kConfigFile) ? 0 : 1));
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

fs::path check_file(const fs::path& file, Wanted wanted, const FetchOptions& options) {
  if (file.filename() == kAdapterWeightsFile || file.filename() == kAdapterConfigFile) {
    return file.has_parent_path() ? file.parent_path() : ".";
  }
  if (wanted == Wanted::kAdapter) return file;  // Its reader says what is wrong with it.
  if (!gguf::has_gguf_extension(file.native()) && !gguf::is_gguf(file)) {
    refuse("{} is a file; MODEL comes first, and is a folder, a GGUF file or a Hugging Face id", file.string());
  }
  options.inspect(file);
  return file;
}

[[noreturn]] void refuse_name(const std::string& model) {
  if (model.starts_with("http://") || model.starts_with("https://") || model.starts_with("hf://")) {
    refuse("{} is a URL; name the model as owner/name, such as Qwen/Qwen3-VL-2B-Instruct", model);
  }
  if (ModelId::parse(model.substr(0, model.find('@')))) {
    refuse("{} has a malformed revision; put a branch, tag or commit after the @", model);
  }
  if (ModelId::parse(model.substr(0, model.find(':')))) {
    refuse("{} has a malformed quantisation; put one such as Q4_K_M after the colon", model);
  }
  if (gguf::has_gguf_extension(model) || model.ends_with(".safetensors")) {
    refuse("there is no file {}; check the path", model);
  }
  if (model.find('/') != std::string::npos) refuse("there is no folder {}; check the path", model);
  refuse("'{}' is neither a folder nor a Hugging Face id; an id is owner/name, such as Qwen/Qwen3-VL-2B-Instruct",
         model);
}

}  // namespace

fs::path fetch_by_name(const std::string& name, Wanted wanted, const FetchOptions& options) {
  std::error_code error;
  const fs::file_status status = fs::status(name, error);
  if (fs::is_directory(status)) return wanted == Wanted::kAdapter ? fs::path(name) : check_folder(name, options);
  if (fs::exists(status)) return check_file(name, wanted, options);
  const std::optional<ModelId> id = ModelId::parse(complete_model_name(name));
  if (!id) refuse_name(name);
  return fetch_by_id(*id, wanted, options);
}

fs::path fetch_by_id(const ModelId& id, Wanted wanted, const FetchOptions& options) {
  if (wanted == Wanted::kAdapter && !id.tag.empty()) {
    refuse("`lora` takes a PEFT adapter, which has no quantisation to choose; leave out :{}", id.tag);
  }
  try {
    return Fetch(id, wanted, options).run();
  } catch (const fs::filesystem_error& failure) {
    fail_to_write(failure.path2().empty() ? failure.path1() : failure.path2(), failure.code());
  }
}

}  // namespace foveal
