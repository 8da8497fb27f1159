#pragma once

#include "base/model_files.h"
#include "families/architecture.h"
#include "prompt/processor/processor.h"

namespace foveal::qwen3_omni {

std::unique_ptr<VideoProcessor> load_video(const ModelFiles& files, const Architecture& architecture,
                                           const Tokenizer& tokenizer);

Processor load_processor(const ModelFiles& files, const Architecture& architecture, const Tokenizer& tokenizer);

}  // namespace foveal::qwen3_omni
