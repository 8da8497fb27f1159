#include "engine/loader.h"

#include "checkpoint/packed_cache.h"
#include "checkpoint/safetensors.h"
#include "foveal/packed.h"
#include "models/census.h"
#include "parallel/solo.h"

namespace foveal {

std::unique_ptr<Model> load_model(const std::filesystem::path& folder, const ModelConfig& config, Backend& backend,
                                  const LoadOptions& options) {
  const Safetensors checkpoint(folder);
  std::optional<PackedCache> cache;
  const std::optional<Packing> packing = backend.packing();
  if (packing && options.cache_weights && !packed_cache_folder().empty()) {
    cache.emplace(folder, checkpoint.fingerprint(), backend, *packing, options.threads);
  }

  const auto total = static_cast<double>(Census(config).matrix_weights());
  double done = 0;
  const Packer packer = [&](const std::string& name, const MatrixSource& source) {
    std::unique_ptr<Matrix> matrix = cache ? cache->next(name, source) : backend.pack(source);
    done += static_cast<double>(source.rows()) * source.inputs();
    if (options.on_progress) options.on_progress(done / total);
    return matrix;
  };
  auto model = std::make_unique<Model>(config, Weights(checkpoint, backend, packer), solo());
  if (const std::optional<std::string> notice = cache ? cache->save() : std::nullopt) options.on_notice(*notice);
  return model;
}

}  // namespace foveal
