// Llama's decoder, as SmolLM2 has it: RMSNorm, grouped attention with RoPE, and a gated MLP.
#include "families/family.h"

#include "families/llama/config.h"
#include "families/llama/gguf.h"
#include "families/qwen3/answer_format.h"

namespace foveal {

extern const Family kLlama = {
    .name = "SmolLM2",
    .model_types = {"llama"},
    .read_config = llama::read_config,
    .tensor_names = {.orbax = orbax::decoder_names("model.", "")},
    .gguf = {.architectures = {"llama"}, .translate = llama::translate_gguf},
    .answer_format = qwen3::kAnswerFormat,
};

}  // namespace foveal
