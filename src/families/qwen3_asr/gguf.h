#pragma once

#include "checkpoint/gguf/translator.h"

namespace foveal::qwen3_asr {

gguf::Translation translate_gguf(const gguf::ModelFile& model, const gguf::ModelFile* mmproj);

}  // namespace foveal::qwen3_asr
