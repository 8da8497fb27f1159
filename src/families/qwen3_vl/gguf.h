#pragma once

#include "checkpoint/gguf/translation.h"
#include "families/qwen3_vl/tower.h"

namespace foveal::qwen3_vl {

gguf::Translation translate_gguf(const gguf::ModelFile& model, const gguf::ModelFile* mmproj);

/// Adds the tower, its placeholders and its processor to a translation whose `config` has a `text_config`. The
/// model has DeepStack if the `mergers` have a `list`.
void add_gguf_tower(const gguf::ModelFile& model, const gguf::ModelFile* mmproj, const std::string& module,
                    const MergerNames& mergers, gguf::Translation& translation);

}  // namespace foveal::qwen3_vl
