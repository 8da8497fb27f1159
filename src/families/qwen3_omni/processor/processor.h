#pragma once

#include "base/model_files.h"
#include "families/architecture.h"
#include "prompt/processor/processor.h"

namespace foveal::qwen3_omni {

/// From processor_config.json, where transformers 5 saves them, or else from preprocessor_config.json.
Settings read_sound_settings(const ModelFiles& files);

std::unique_ptr<AudioProcessor> load_audio(const ModelFiles& files, const EncoderInputs& inputs,
                                           const Tokenizer& tokenizer);

std::unique_ptr<VideoProcessor> load_video(const ModelFiles& files, const Architecture& architecture,
                                           const Tokenizer& tokenizer);

Processor load_processor(const ModelFiles& files, const Architecture& architecture, const Tokenizer& tokenizer);

}  // namespace foveal::qwen3_omni
