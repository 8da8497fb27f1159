// Qwen3-VL (arXiv 2511.21631): Qwen3's decoder with M-RoPE, behind a tower that sees a picture at its own size. Some of
// the tower's blocks also add their features to the decoder's first layers, which the paper calls DeepStack.
#include "families/family.h"

#include "families/qwen3/answer_format.h"
#include "families/qwen3_vl/config.h"
#include "families/qwen3_vl/gguf.h"
#include "families/qwen3_vl/orbax_names.h"
#include "families/qwen3_vl/page_format.h"
#include "families/qwen3_vl/processor/processor.h"
#include "families/qwen3_vl/retrieval_format.h"

namespace foveal {

extern const Family kQwen3Vl = {
    .name = "Qwen3-VL",
    .model_types = {"qwen3_vl", "qwen3_vl_moe"},
    .read_config = qwen3_vl::read_config,
    // Trainers that began with Qwen2-VL still write its layout, with the decoder right under "model.".
    .tensor_names = {.aliases = {{"model.language_model.", "model."}}, .orbax = qwen3_vl::orbax_names()},
    .gguf = {.architectures = {"qwen3vl", "qwen3vlmoe"},
             .vision_projector = "qwen3vl_merger",
             .pre_tokenizer = "qwen2",
             .translate = qwen3_vl::translate_gguf},
    .load_processor = qwen3_vl::load_processor,
    .answer_format = qwen3::kAnswerFormat,
    .page_format = qwen3_vl::kPageFormat,
    .retrieval_format = qwen3_vl::kRetrievalFormat,
    .suggested_model = "Qwen/Qwen3-VL-2B-Instruct",
    .suggested_for = {MediaKind::kImage, MediaKind::kVideo},
};

}  // namespace foveal
