#pragma once

#include "checkpoint/gguf/translator.h"

namespace foveal::qwen3_omni {

/// Adds the audio encoder's config and tensors, and the settings of its features. `mmproj` is null if there is none.
void add_gguf_audio_encoder(const gguf::ModelFile& model, const gguf::ModelFile* mmproj,
                            gguf::Translation& translation);

gguf::Translation translate_gguf(const gguf::ModelFile& model, const gguf::ModelFile* mmproj);

}  // namespace foveal::qwen3_omni
