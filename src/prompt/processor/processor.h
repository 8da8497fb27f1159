#pragma once

#include "base/model_files.h"
#include "prompt/processor/image_processor.h"
#include "prompt/processor/audio_processor.h"
#include "families/qwen3_vl/processor/frame_groups.h"

namespace foveal {

/// What a model's processor does with each kind of file. A part is null if the model does not take that kind.
struct Family {
  /// Chooses by config.json's `model_type`. The tokenizer must outlive this.
  Family(const ModelFiles& files, const Settings& config, const Tokenizer& tokenizer);

  std::unique_ptr<const VisionFamily> images;
  std::unique_ptr<const VideoFamily> video;
  std::unique_ptr<const SoundFamily> sound;
};

}  // namespace foveal
