#pragma once

#include "checkpoint/sources/model_source.h"

namespace foveal {

/// `ModelSource::open`, with what all families know of GGUF files.
std::unique_ptr<const ModelSource> open_source(const std::filesystem::path& model, const EngineOptions& options);

}  // namespace foveal
