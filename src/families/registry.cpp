#include "families/registry.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "families/open_source.h"
#include "families/qwen3_vl/page_format.h"

// Declares a family where it is listed, so that a new one takes a single line.
#define FOVEAL_FAMILY(name)   \
  [] {                        \
    extern const Family name; \
    return &(name);           \
  }()

namespace foveal {
namespace {

Processor load_own_processor(const Family& family, const Architecture& architecture, const ModelFiles& files,
                             const Tokenizer& tokenizer) {
  using enum MediaKind;
  Processor processor;
  // A fine-tune on text is often saved with only its tokenizer.
  const Settings saved = files.settings_if_present("processor_config.json");
  if (!files.has("preprocessor_config.json") && !saved.has("image_processor") && !saved.has("feature_extractor")) {
    const std::string obstacle = fmt::format(
        "{} has no preprocessor_config.json; copy the processor's files from the model that it was made from",
        files.name());
    processor.obstacles = {{kImage, obstacle}, {kVideo, obstacle}};
    if (architecture.model.audio) processor.obstacles[kAudio] = obstacle;
    return processor;
  }

  processor = family.load_processor(files, architecture, tokenizer);
  const auto leave_out = [&](auto& part, MediaKind kind) {
    if (std::exchange(part, nullptr)) processor.obstacles[kind] = "its encoder was left out; load the whole model";
  };
  if (!architecture.model.vision) {
    leave_out(processor.images, kImage);
    leave_out(processor.video, kVideo);
  }
  if (!architecture.model.audio) leave_out(processor.audio, kAudio);
  return processor;
}

}  // namespace

std::span<const Family* const> all_families() {
  // clang-format off
  static const Family* const kFamilies[] = {
      FOVEAL_FAMILY(kQwen3),
      FOVEAL_FAMILY(kQwen3Vl),
      FOVEAL_FAMILY(kQwen3Omni),
      FOVEAL_FAMILY(kQwen3Asr),
      FOVEAL_FAMILY(kQwen35),
      FOVEAL_FAMILY(kQwen35Text),
      FOVEAL_FAMILY(kLlama),
      FOVEAL_FAMILY(kIdefics3),
  };
  // clang-format on
  return kFamilies;
}

std::unique_ptr<const ModelSource> open_source(const std::filesystem::path& model, const EngineOptions& options) {
  std::vector<const gguf::Translator*> translators;
  for (const Family* family : all_families()) translators.push_back(&family->gguf);
  return ModelSource::open(model, options, translators);
}

bool only_transcribes(const ModelSource& source) {
  return family_of(source.config()).transcription_format.only_transcribes();
}

std::string_view model_that_speaks() {
  return (*std::ranges::find_if(all_families(), &Family::speaks))->suggested_model;
}

const Family& family_of(const Settings& config) {
  const auto type = config.get<std::string>("model_type");
  std::vector<std::string_view> names;
  for (const Family* family : all_families()) {
    if (std::ranges::count(family->model_types, type) > 0) return *family;
    names.push_back(family->name);
  }
  refuse("{} has the architecture \"{}\", which foveal cannot run; use {} or {}", config.file(), type,
         fmt::join(names.begin(), names.end() - 1, ", "), names.back());
}

const PageMarkup& markup_for_own_prompts() { return qwen3_vl::kPageFormat.markup; }

const PageMarkup* find_markup(std::string_view name) {
  for (const Family* family : all_families()) {
    if (const PageMarkup& markup = family->page_format.markup; markup.parse && markup.name == name) return &markup;
  }
  return nullptr;
}

const TranscriptionFormat* find_transcription_format(std::string_view family_name) {
  for (const Family* family : all_families()) {
    if (family->name == family_name && family->transcription_format.exists()) return &family->transcription_format;
  }
  return nullptr;
}

Processor load_processor(const Family& family, const Architecture& architecture, const ModelFiles& files,
                         const Tokenizer& tokenizer) {
  Processor processor;
  if (family.load_processor != nullptr) processor = load_own_processor(family, architecture, files, tokenizer);
  const std::string_view token = family.page_format.markup.tokens.opening;
  if (token.empty() || tokenizer.find_added(token)) processor.pages = family.page_format;
  processor.retrieval = family.retrieval_format;
  for (const Family* other : all_families()) {
    for (const MediaKind kind : other->suggested_for) {
      processor.suggestions.try_emplace(kind, Processor::Suggestion{other->name, other->suggested_model});
    }
  }
  return processor;
}

}  // namespace foveal
