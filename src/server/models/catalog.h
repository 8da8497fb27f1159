#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "api/protocol.h"
#include "server/log.h"

namespace foveal {
struct CachedRevision;
}

namespace foveal::server {

/// A model that the server can load. All its files are on the disk.
struct CatalogModel {
  /// It needs a name. The options must keep it within `bytes`.
  CatalogModel(std::vector<std::string> model_names, std::filesystem::path model_folder, EngineOptions model_options,
               std::int64_t bytes);

  std::vector<std::string> names;
  std::filesystem::path folder;  ///< Or a GGUF file.
  EngineOptions options;
  api::ServedModel served;  ///< Under its first name, and as if it were not loaded.
};

using CatalogEntry = std::shared_ptr<const CatalogModel>;

/// Gives it its share of memory that several models have together. Throws if it cannot run, or would not fit alone.
CatalogEntry share_memory(std::vector<std::string> names, const std::filesystem::path& folder,
                          const EngineOptions& options, std::int64_t budget);

/// Throws the same, and needs no weights.
void check_share(const std::string& name, const std::filesystem::path& folder, const EngineOptions& options,
                 std::int64_t budget);

/// The models that a server offers. It never downloads one. Safe from several threads.
class Catalog {
 public:
  explicit Catalog(std::vector<CatalogEntry> models) : models_(std::move(models)) {}
  using OptionsOf = std::function<EngineOptions(const std::string& name)>;
  /// Offers all in the Hugging Face cache, also those that are added later.
  Catalog(OptionsOf options_of, std::int64_t budget, Log log);

  std::vector<CatalogEntry> list();

  struct Found {
    CatalogEntry model;
    std::string name;  ///< The one of its names that was meant.
  };

  /// With no name, it is the first that was named for the task, or the only cached one. Throws an `HttpError`.
  Found find(const std::optional<std::string>& name, std::optional<Task> task = {});

 private:
  struct CacheOptions {
    OptionsOf options_of;
    std::int64_t budget;
    Log log;
  };

  /// Null if it cannot be served.
  CatalogEntry entry_for(const std::string& name, const CachedRevision& revision, const CacheOptions& cache);
  void read_cache();
  std::optional<Found> match(const std::string& name) const;
  Found default_for(std::optional<Task> task) const;
  std::vector<std::string> all_names() const;

  std::mutex mutex_;
  std::vector<CatalogEntry> models_;
  std::optional<CacheOptions> cache_;
  std::map<std::string, std::pair<std::filesystem::path, std::string>> left_out_;  ///< By name, its folder and why.
};

}  // namespace foveal::server
