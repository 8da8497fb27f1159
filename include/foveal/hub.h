#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "foveal/error.h"
#include "foveal/options.h"

namespace foveal {

struct FetchOptions {
  bool config_only = false;
  /// Asks the hub for the newest commit even if the model is cached, and replaces cached files that are damaged.
  bool refresh = false;

  /// Tells how many bytes of the weights have arrived.
  std::function<void(std::int64_t done, std::int64_t total)> on_progress = [](std::int64_t, std::int64_t) {};
  std::function<void(const std::string&)> on_notice = [](const std::string&) {};
  /// Sees the folder once the small files are in it and before any weights download. Throws to refuse the model.
  /// Of a large GGUF file it first sees a temporary copy of the header. With `config_only` or `without_weights`, that
  /// is all that is fetched of the file.
  std::function<void(const std::filesystem::path&)> inspect = [](const std::filesystem::path&) {};
  /// Fetches all but the weights, for use with others.
  bool without_weights = false;
  bool without_mmproj = false;  ///< Leaves out a GGUF model's encoders.
  bool cached_only = false;     ///< Throws in place of asking the hub.
};

/// Gives the folder of `model`, which is a folder already or a Hugging Face id: `owner/name` or `owner/name@revision`.
/// Downloads what the Hugging Face cache lacks. A cached model may also go by a short name. For a GGUF model, such as
/// `owner/name:Q4_K_M`, it gives the file, or the first of its parts. An adapter needs `fetch_with_adapter`.
std::filesystem::path fetch_model(const std::string& model, const FetchOptions& options = {});

/// What `Engine` and `Network` take.
struct FetchedModel {
  std::filesystem::path path;
  EngineOptions options;
};

/// Such as `check_memory`.
using ModelCheck = std::function<void(const std::filesystem::path&, const EngineOptions&)>;

/// Also fetches `engine.lora`, which may be an id. If `model` is an adapter, it gives its base model, with the adapter
/// as `lora`. A `check` takes the place of `fetching.inspect`.
FetchedModel fetch_with_adapter(const std::string& model, const EngineOptions& engine = {},
                                const FetchOptions& fetching = {}, const ModelCheck& check = {});

/// The id of the one cached model that a name without an owner means. Anything else is given back as it is, save a name
/// that several models share, which is refused.
std::string complete_model_name(const std::string& model);

/// Gives the folder for `EngineOptions::weights`. `weights` is that already, or `gs://BUCKET/PATH`, of which a copy is
/// kept.
std::filesystem::path fetch_weights(const std::string& weights, const FetchOptions& options = {});

/// Where that copy is, if there is one.
std::filesystem::path bucket_copy_folder(const std::string& address);

struct CachedRevision {
  std::string name;              ///< A branch or tag, or else the commit.
  std::filesystem::path folder;  ///< Or the first file of a GGUF model.
  bool complete = false;    ///< Has its config, tokenizer and safetensors weights, or all the parts of its GGUF file.
  bool is_adapter = false;  ///< Has all of an adapter instead.
};

struct CachedModel {
  std::string id;
  std::filesystem::path folder;
  std::int64_t bytes = 0;
  std::vector<CachedRevision> revisions;
  std::string tag;  ///< Each GGUF model of a repository is listed by itself. Its id ends in a colon and this.
};

std::filesystem::path hub_cache_folder();

/// Every model in the cache, whichever program put it there, sorted by id.
std::vector<CachedModel> list_cached_models();

/// Throws `InputError` if the cache has no model of this id.
CachedModel find_cached_model(const std::string& id);

/// Removes every revision. An mmproj file goes with the last of its GGUF models.
void remove_cached_model(const CachedModel& model);

}  // namespace foveal
