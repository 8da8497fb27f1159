#include "families/qwen3/gguf.h"

#include "families/gguf_decoder.h"

namespace foveal::qwen3 {

gguf::Translation translate_gguf(const gguf::ModelFile& model, const gguf::ModelFile* /*mmproj*/) {
  Json config = read_gguf_decoder(model);
  require_whole_rope(model, config);
  config["model_type"] = config.contains("num_experts") ? "qwen3_moe" : "qwen3";
  return {.config = config, .tensors = view_decoder(model, config, "model")};
}

}  // namespace foveal::qwen3
