#include "hub/fetch_gguf.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <functional>

#include "base/error.h"
#include "base/units.h"
#include "checkpoint/gguf/file_names.h"
#include "hub/cache.h"
#include "hub/download.h"
#include "hub/gguf_choices.h"
#include "hub/gguf_preview.h"
#include "hub/retry.h"

namespace foveal {
namespace {

namespace fs = std::filesystem;
using FileNames = std::set<std::string>;

bool may_run(const GgufChoice& choice) { return gguf::may_be_readable(gguf::quantization_in_name(choice.parts[0])); }

/// Such as "Q4_K_M (1.1 GB)".
std::string describe_choice(const GgufChoice& choice, const Listing& listing) {
  std::int64_t bytes = 0;
  for (const std::string& part : choice.parts) {
    if (!listing.bytes.contains(part)) return choice.tag;
    bytes += listing.bytes.at(part);
  }
  return fmt::format("{} ({})", choice.tag, format_bytes(bytes));
}

std::string advise_choices(const ModelId& id, std::vector<GgufChoice> choices, const Listing& listing) {
  std::erase_if(choices, std::not_fn(may_run));
  if (choices.empty()) return "foveal reads the types of none of its files, so use another repository";
  std::vector<std::string> described;
  described.reserve(choices.size());
  for (const GgufChoice& choice : choices) described.push_back(describe_choice(choice, listing));
  const bool has_usual = std::ranges::count(choices, "Q4_K_M", &GgufChoice::tag) > 0;
  return fmt::format("choose one of {}, as in {}", fmt::join(described, ", "),
                     ModelId{id.repo, id.revision, has_usual ? "Q4_K_M" : choices.front().tag}.text());
}

/// Nothing if no file fits. Refuses an id that fits several.
std::optional<GgufChoice> choose_gguf(const ModelId& id, const Listing& listing) {
  const std::vector<GgufChoice> meant = choices_meant_by(id.tag, gguf_choices(listing.files));
  if (meant.size() > 1) refuse("{} has several GGUF files; {}", id.text(), advise_choices(id, meant, listing));
  return meant.empty() ? std::nullopt : std::optional(meant.front());
}

void check_choice(const ModelId& id, const GgufChoice& choice, const Listing& listing) {
  if (!may_run(choice)) {
    refuse("{} is quantised as {}, which foveal cannot read; {}", id.text(),
           gguf::quantization_in_name(choice.parts.front()), advise_choices(id, gguf_choices(listing.files), listing));
  }
  for (const std::string& part : choice.parts) {
    if (!listing.files.contains(part)) {
      refuse("{} lacks the part {}; use another quantisation or copy of it", id.text(), part);
    }
  }
}

/// One that is cached already saves a download. Empty if the model has none.
std::string choose_mmproj(const GgufChoice& choice, const Listing& listing, const FileNames& cached) {
  const std::vector<std::string> files = mmprojs_for(choice, listing.files);
  const auto found = std::ranges::find_if(files, [&](const std::string& file) { return cached.contains(file); });
  if (found != files.end()) return *found;
  return files.empty() ? "" : files.front();
}

/// Another program may have cached a model without its mmproj, and keeps no list of the files that it left out.
class CachedGguf {
 public:
  CachedGguf(const ModelId& id, const std::string& commit, const FetchOptions& options)
      : id_(id),
        commit_(commit),
        options_(options),
        cache_(hub_cache_folder(), id.repo),
        present_(cache_.files_of(commit)) {}

  std::optional<fs::path> find() {
    if (choices_meant_by(id_.tag, gguf_choices(present_)).empty()) return {};
    if (!cache_.listing_of(commit_)) {
      ask_hub([&](HubClient& client) { cache_.set_listing(commit_, client.find_commit(commit_, true).listing); });
    }
    const Listing listing = cache_.listing_of(commit_).value_or(Listing{present_});
    if (id_.tag.empty() && listing.has_weights()) return {};
    const std::optional<GgufChoice> choice = choose_gguf(id_, listing);
    if (!choice || !choice->is_among(present_)) return {};
    if (!options_.without_mmproj) get_mmproj(choose_mmproj(*choice, listing, present_));
    return cache_.snapshot(commit_) / choice->parts.front();
  }

 private:
  void get_mmproj(const std::string& mmproj) {
    if (present_.contains(mmproj)) return;
    if (!mmproj.empty()) {
      ask_hub([&](HubClient& client) { download(client, cache_, client.find_files(commit_, {mmproj}), options_); });
    }
    if (!failure_.empty()) options_.on_notice("running without any mmproj file that the model has: " + failure_);
  }

  void ask_hub(const std::function<void(HubClient&)>& ask) {
    if (options_.cached_only) return;
    try {
      HubClient client(id_, options_.on_notice);
      client.never_wait();
      ask(client);
    } catch (const std::runtime_error& error) {
      failure_ = cause_of(error);
    }
  }

  const ModelId& id_;
  std::string commit_;
  const FetchOptions& options_;
  RepoCache cache_;
  FileNames present_;
  std::string failure_;
};

}  // namespace

std::optional<fs::path> find_cached_gguf(const ModelId& id, const FetchOptions& options) {
  for (const std::string& commit : RepoCache(hub_cache_folder(), id.repo).commits_for(id.revision)) {
    if (std::optional<fs::path> file = CachedGguf(id, commit, options).find()) {
      options.inspect(*file);
      return file;
    }
  }
  return {};
}

fs::path download_gguf(const ModelId& id, HubClient& client, const std::string& commit, const FetchOptions& options) {
  const Listing listing = client.find_commit(commit, true).listing;
  const std::optional<GgufChoice> choice = choose_gguf(id, listing);
  if (!choice) {
    const std::vector<GgufChoice> choices = gguf_choices(listing.files);
    if (choices.empty()) refuse("{} has no GGUF files; leave out :{}, or name a repository that has", id.repo, id.tag);
    refuse("{} has no GGUF file for {}; {}", id.repo, id.tag, advise_choices(id, choices, listing));
  }
  check_choice(id, *choice, listing);

  const RepoCache cache(hub_cache_folder(), id.repo);
  std::vector<std::string> names = choice->parts;
  const std::string mmproj = choose_mmproj(*choice, listing, cache.files_of(commit));
  if (!options.without_mmproj && !mmproj.empty()) names.push_back(mmproj);
  const std::vector<RemoteFile> files = client.find_files(commit, names);
  const fs::path snapshot = cache.snapshot(commit);
  const bool is_previewed = preview_gguf(client, files, snapshot, id.repo, options.inspect);
  fs::path file = snapshot / names.front();
  if (is_previewed && (options.config_only || options.without_weights)) return file;

  cache.set_listing(commit, listing);
  download(client, cache, files, options);
  cache.set_commit(id.revision, commit);
  options.inspect(file);
  return file;
}

}  // namespace foveal
