#include "checkpoint/sources/model_source.h"

#include "checkpoint/sources/folder_source.h"
#include "checkpoint/sources/orbax_source.h"

namespace foveal {

std::unique_ptr<const ModelSource> ModelSource::open(const std::filesystem::path& folder,
                                                     const EngineOptions& options) {
  auto source = std::make_unique<const FolderSource>(folder, options.config);
  if (options.weights.empty()) return source;
  return std::make_unique<const OrbaxSource>(std::move(source), options.weights);
}

}  // namespace foveal
