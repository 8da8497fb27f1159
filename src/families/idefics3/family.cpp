// Idefics3 (arXiv 2408.12637), which SmolVLM, SmolVLM2 and granite-docling are built on: Llama's decoder behind a
// SigLIP tower that sees a picture as square tiles. SmolVLM2 also takes video.
#include "families/family.h"

#include "families/idefics3/config.h"
#include "families/idefics3/processor/processor.h"
#include "families/qwen3/answer_format.h"

namespace foveal {

extern const Family kIdefics3 = {
    .name = "SmolVLM",
    .model_types = {"idefics3", "smolvlm"},
    .read_config = idefics3::read_config,
    .load_processor = idefics3::load_processor,
    .answer_format = qwen3::kAnswerFormat,
};

}  // namespace foveal
