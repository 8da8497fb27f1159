#include "prompt/families/family.h"

namespace foveal {

Family::Family(const ModelFiles& files, const Settings& config, const Tokenizer& tokenizer) {
  const auto type = config.get<std::string>("model_type");
  if (type == "qwen3_vl" || type == "qwen3_vl_moe") {
    images = load_qwen3_images(files, config);
    video = load_qwen3_vl_video(files, config, tokenizer);
  } else if (type == "qwen3_omni_moe") {
    const Settings thinker = config.section("thinker_config");
    images = load_qwen3_images(files, thinker);
    video = load_omni_video(files, thinker, tokenizer);
    sound = std::make_unique<SoundFamily>(files, thinker, tokenizer);
  } else if (type == "idefics3" || type == "smolvlm") {
    images = load_smolvlm(files, config);
  } else if (type != "qwen3" && type != "qwen3_moe" && type != "llama") {
    config.refuse_field("model_type", "that of Qwen3, Qwen3-VL, Qwen3-Omni, SmolLM2 or SmolVLM");
  }
}

}  // namespace foveal
