// Idefics3 (arXiv 2408.12637), which SmolVLM, SmolVLM2 and granite-docling are built on: Llama's decoder behind a
// SigLIP tower that sees a picture as square tiles. SmolVLM2 also takes video.
#include "families/family.h"

#include "families/idefics3/config.h"
#include "families/idefics3/doctags/doctags.h"
#include "families/idefics3/gguf.h"
#include "families/idefics3/processor/processor.h"
#include "families/qwen3/answer_format.h"

namespace foveal {
namespace {

/// The tokens that frame a turn or a picture stay control tokens, so that no text can forge either.
bool is_doctag(std::string_view token) {
  const auto has = [&](std::string_view part) { return token.find(part) != std::string_view::npos; };
  return !has("|") && !has("end_of_") && !has("image") && !has("global-img") && !has("row_");
}

}  // namespace

extern const Family kIdefics3 = {
    .name = "SmolVLM",
    .model_types = {"idefics3", "smolvlm"},
    .read_config = idefics3::read_config,
    .gguf = {.architectures = {"llama"},
             .own_token = "<fake_token_around_image>",
             .vision_projector = "idefics3",
             .translate = idefics3::translate_gguf},
    .load_processor = idefics3::load_processor,
    .answer_format = qwen3::kAnswerFormat,
    // granite-docling reads a page as docling draws it.
    .page_format = {.markup = {.name = "doctags",
                               .prompt = "Convert this page to docling.",
                               .parse = idefics3::parse_doctags,
                               .tokens = {"<doctag>", is_doctag}},
                    .drawing = {.dots_per_inch = 144, .oversampling = 1.5},
                    .redrawing = {.dots_per_inch = 170}},
};

}  // namespace foveal
