#pragma once

#include "base/model_files.h"
#include "families/architecture.h"
#include "prompt/processor/processor.h"

namespace foveal::idefics3 {

// `processor` holds the processor's settings, and `config` is config.json.
std::unique_ptr<ImageProcessor> load_images(const Settings& processor, const Settings& config);
std::unique_ptr<VideoProcessor> load_video(const Settings& processor, const Settings& config,
                                           const Tokenizer& tokenizer);

Processor load_processor(const ModelFiles& files, const Architecture& architecture, const Tokenizer& tokenizer);

}  // namespace foveal::idefics3
