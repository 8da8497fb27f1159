#include "families/idefics3/processor/processor.h"

#include "prompt/processor/pixels.h"

namespace foveal::idefics3 {

Processor load_processor(const ModelFiles& files, const Architecture& architecture, const Tokenizer& tokenizer) {
  // The defaults of transformers' processors for pictures and for video.
  constexpr const char* kDefaults = R"({"max_image_size": {"longest_edge": 364}, "image_mean": 0.5, "image_std": 0.5})";
  const Settings& config = architecture.config;
  Processor processor{.images = load_images(read_image_settings(files).with_defaults(kDefaults), config)};
  if (config.get<std::string>("model_type") == "smolvlm") {
    processor.video = load_video(read_video_settings(files).with_defaults(kDefaults), config, tokenizer);
  }
  return processor;
}

}  // namespace foveal::idefics3
