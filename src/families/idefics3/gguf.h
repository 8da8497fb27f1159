#pragma once

#include "checkpoint/gguf/translator.h"

namespace foveal::idefics3 {

gguf::Translation translate_gguf(const gguf::ModelFile& model, const gguf::ModelFile* mmproj);

}  // namespace foveal::idefics3
