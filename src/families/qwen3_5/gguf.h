#pragma once

#include "checkpoint/gguf/translator.h"

namespace foveal::qwen3_5 {

gguf::Translation translate_gguf(const gguf::ModelFile& model, const gguf::ModelFile* mmproj);

gguf::Translation translate_next_gguf(const gguf::ModelFile& model, const gguf::ModelFile* mmproj);

}  // namespace foveal::qwen3_5
