#pragma once

#include "checkpoint/sources/model_source.h"

namespace foveal {

/// `ModelSource::open`, with what all families know of GGUF files.
std::unique_ptr<const ModelSource> open_source(const std::filesystem::path& model, const EngineOptions& options);

/// Whether the model takes no question about a sound.
bool only_transcribes(const ModelSource& source);

/// The release that is suggested to someone whose model cannot speak.
std::string_view model_that_speaks();

}  // namespace foveal
