#pragma once

#include "checkpoint/gguf/translation.h"

namespace foveal::llama {

gguf::Translation translate_gguf(const gguf::ModelFile& model, const gguf::ModelFile* mmproj);

/// The decoder alone, with its tensors under `module`.
gguf::Translation translate_gguf_decoder(const gguf::ModelFile& model, const std::string& module);

}  // namespace foveal::llama
