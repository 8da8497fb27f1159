#include "checkpoint/sources/model_source.h"

#include "base/error.h"
#include "checkpoint/adapters/adapter_folder.h"
#include "checkpoint/gguf/file_names.h"
#include "checkpoint/sources/adapter_source.h"
#include "checkpoint/sources/folder_source.h"
#include "checkpoint/sources/gguf_source.h"
#include "checkpoint/sources/orbax_source.h"

namespace foveal {

std::unique_ptr<const ModelSource> ModelSource::open(const std::filesystem::path& folder, const EngineOptions& options,
                                                     std::span<const gguf::Translator* const> translators) {
  if (is_adapter_folder(folder)) {
    refuse("{} is an adapter and no whole model; name the model that it was trained on, and give this folder as `lora`",
           folder.string());
  }
  if (!options.lora.empty()) {
    EngineOptions base = options;
    base.lora.clear();
    return std::make_unique<const AdapterSource>(open(folder, base, translators), options.lora);
  }
  std::unique_ptr<const ModelSource> source;
  if (gguf::is_gguf(folder) || (gguf::has_gguf_extension(folder.string()) && !is_directory(folder))) {
    source = std::make_unique<const GgufSource>(folder, options, translators);
  } else if (options.mmproj.empty()) {
    source = std::make_unique<const FolderSource>(folder, options.config);
  } else {
    refuse("{} is no GGUF file, so it has no use for `mmproj`; leave that out", folder.string());
  }
  if (options.weights.empty()) return source;
  return std::make_unique<const OrbaxSource>(std::move(source), options.weights);
}

}  // namespace foveal
