// Qwen3.5, 3.6 and 3.8, and Qwen3-Next before them: three layers in four have a gated delta net in place of attention.
// The fourth has attention with an output gate, in which only a quarter of each head turns with RoPE. Models with
// experts also have a shared one. The tower and the processor are Qwen3-VL's, without DeepStack.
#include "families/family.h"

#include "families/qwen3/answer_format.h"
#include "families/qwen3_5/config.h"
#include "families/qwen3_5/gguf.h"
#include "families/qwen3_5/orbax_names.h"
#include "families/qwen3_vl/page_format.h"
#include "families/qwen3_vl/processor/processor.h"

namespace foveal {

// `mtp` is the draft head, which is loaded apart and only if it is asked for.
extern const Family kQwen35 = {
    .name = "Qwen3.5",
    .model_types = {"qwen3_5", "qwen3_5_moe"},
    .read_config = qwen3_5::read_config,
    .tensor_names = {.aliases = {{"model.language_model.", "model."}},
                     .unused_modules = {"mtp"},
                     .orbax = qwen3_5::orbax_names()},
    .gguf = {.architectures = {"qwen35", "qwen35moe"},
             .vision_projector = "qwen3vl_merger",
             .pre_tokenizer = "qwen35",
             .translate = qwen3_5::translate_gguf},
    .load_processor = qwen3_vl::load_processor,
    .answer_format = qwen3::kAnswerFormat,
    .page_format = qwen3_vl::kPageFormat,
};

extern const Family kQwen35Text = {
    .name = "Qwen3-Next",
    .model_types = {"qwen3_next", "qwen3_5_text", "qwen3_5_moe_text"},
    .read_config = qwen3_5::read_text_config,
    // A decoder that was taken out of a model with a tower may keep its names.
    .tensor_names = {.aliases = {{"model.", "model.language_model."}},
                     .unused_modules = {"mtp"},
                     .orbax = qwen3_5::text_orbax_names()},
    .gguf = {.architectures = {"qwen3next"}, .pre_tokenizer = "qwen2", .translate = qwen3_5::translate_next_gguf},
    .answer_format = qwen3::kAnswerFormat,
};

}  // namespace foveal
