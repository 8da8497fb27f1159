#include "prompt/family.h"

namespace foveal {

std::unique_ptr<VisionFamily> load_vision_family(const std::filesystem::path& folder) {
  const Settings config = Settings::read(folder / "config.json");
  const auto type = config.get<std::string>("model_type");
  if (type == "qwen3" || type == "llama") return nullptr;
  if (type == "qwen3_vl") return load_qwen3_vl(folder, config);
  if (type == "idefics3" || type == "smolvlm") return load_smolvlm(folder, config);
  config.refuse_field("model_type", "qwen3, qwen3_vl, llama, idefics3 or smolvlm");
}

}  // namespace foveal
