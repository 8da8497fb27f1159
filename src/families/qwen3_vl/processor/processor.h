#pragma once

#include "base/model_files.h"
#include "families/architecture.h"
#include "prompt/processor/processor.h"

namespace foveal::qwen3_vl {

/// With the defaults of transformers' Qwen2VLImageProcessor, which Qwen3-VL and Omni use.
Settings with_image_defaults(const Settings& processor);

// `config` is the part of config.json that has `vision_config`.
std::unique_ptr<ImageProcessor> load_images(const ModelFiles& files, const Settings& config);
std::unique_ptr<VideoProcessor> load_video(const ModelFiles& files, const Settings& config, const Tokenizer& tokenizer);

Processor load_processor(const ModelFiles& files, const Architecture& architecture, const Tokenizer& tokenizer);

}  // namespace foveal::qwen3_vl
