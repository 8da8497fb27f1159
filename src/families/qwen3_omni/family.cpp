// Qwen3-Omni (arXiv 2509.17765). Its thinker is Qwen3-VL with experts and an audio encoder, and the positions of frames
// and of sound tell their time. What says the thinker's answer is in voice/.
#include "families/family.h"

#include "families/qwen3/answer_format.h"
#include "families/qwen3_omni/config.h"
#include "families/qwen3_omni/gguf.h"
#include "families/qwen3_omni/orbax_names.h"
#include "families/qwen3_omni/processor/processor.h"
#include "families/qwen3_vl/page_format.h"

namespace foveal {

extern const Family kQwen3Omni = {
    .name = "Qwen3-Omni",
    .model_types = {"qwen3_omni_moe", "qwen3_omni_moe_thinker"},
    .read_config = qwen3_omni::read_config,
    // Fine-tuning saves the thinker alone.
    .tensor_names = {.aliases = {{"thinker.", ""}},
                     .unused_modules = {"talker", "code2wav"},
                     .orbax = qwen3_omni::orbax_names()},
    .gguf = {.architectures = {"qwen3vlmoe"},
             .own_token = "<|audio_pad|>",
             .vision_projector = "qwen3vl_merger",
             .audio_projector = "qwen3a",
             .pre_tokenizer = "qwen2",
             .translate = qwen3_omni::translate_gguf},
    .load_processor = qwen3_omni::load_processor,
    .answer_format = qwen3::kAnswerFormat,
    .page_format = qwen3_vl::kPageFormat,
    .transcription_format = {.instruction = "Transcribe the audio into text.",
                             .instruction_with_language = "Transcribe the {} audio into text."},
    .suggested_model = "Qwen/Qwen3-Omni-30B-A3B-Instruct",
    .suggested_for = {MediaKind::kAudio},
    .speaks = true,
};

}  // namespace foveal
