#include "families/qwen3_vl/processor/processor.h"

namespace foveal::qwen3_vl {

Settings with_image_defaults(const Settings& processor) {
  return processor.with_defaults(R"({
      "size": {"shortest_edge": 3136, "longest_edge": 1003520},
      "image_mean": [0.48145466, 0.4578275, 0.40821073], "image_std": [0.26862954, 0.26130258, 0.27577711]})");
}

Processor load_processor(const ModelFiles& files, const Architecture& architecture, const Tokenizer& tokenizer) {
  return {.images = load_images(files, architecture.config),
          .video = load_video(files, architecture.config, tokenizer)};
}

}  // namespace foveal::qwen3_vl
