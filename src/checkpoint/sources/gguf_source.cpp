#include "checkpoint/sources/gguf_source.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "checkpoint/gguf/mmproj.h"
#include "checkpoint/gguf/small_files.h"
#include "checkpoint/gguf/translation.h"

namespace foveal {
namespace {

void check_is_model(const gguf::ModelFile& file) {
  const auto type = file.metadata().get<std::string>("general.type", "model");
  if (type == "adapter") {
    refuse("{} is a LoRA adapter in llama.cpp's format; name a whole model, and give PEFT's folder as `lora`",
           file.name());
  }
  if (type == "imatrix") refuse("{} is an importance matrix for the quantiser; name the model's own file", file.name());
  if (file.architecture() == "clip") {
    refuse("{} holds only a model's encoders; name the model's own file, and give this one as `mmproj`", file.name());
  }
}

bool is_quantized(const gguf::ModelFile& file) {
  return std::ranges::any_of(file.tensors(), [](const auto& entry) { return entry.second.type->format.has_value(); });
}

const gguf::Translator& translator_of(const gguf::ModelFile& model, std::span<const gguf::Translator* const> all) {
  check_is_model(model);
  const gguf::Translator* usual = nullptr;
  std::set<std::string_view> known;
  for (const gguf::Translator* translator : all) {
    known.insert(translator->architectures.begin(), translator->architectures.end());
    if (std::ranges::count(translator->architectures, model.architecture()) == 0) continue;
    if (translator->own_token.empty()) {
      usual = translator;
    } else if (model.find_token(translator->own_token)) {
      return *translator;
    }
  }
  if (usual != nullptr) return *usual;
  refuse("{} has the architecture {:.60}, which foveal cannot run; use a model that has one of {}", model.name(),
         Json(model.architecture()).dump(), fmt::join(known, ", "));
}

}  // namespace

GgufSource::GgufSource(const std::filesystem::path& path, const EngineOptions& options,
                       std::span<const gguf::Translator* const> translators)
    : model_(std::make_shared<gguf::ModelFile>(path)) {
  const gguf::Translator& translator = translator_of(*model_, translators);
  model_->name_default_pre_tokenizer(translator.pre_tokenizer);
  std::vector<std::shared_ptr<const gguf::ModelFile>> files = {model_};
  const std::shared_ptr<const gguf::ModelFile> mmproj = choose_mmproj(options, translator);
  if (mmproj) {
    files.push_back(mmproj);
    has_plain_mmproj_ = !is_quantized(*mmproj);
    if (mmproj != model_->own_mmproj()) mmproj_ = mmproj->path();
  }
  gguf::Translation translation = translator.translate(*model_, mmproj.get());
  files_ = std::make_unique<gguf::SmallFiles>(model_, translation);
  config_ = std::make_unique<const Settings>(
      options.config.empty() ? files_->settings("config.json") : Settings::parse(options.config, "the model's config"));
  tensors_ = std::make_unique<gguf::GgufCheckpoint>(std::move(files), std::move(translation.tensors));
  if (const std::vector<std::string> keys = gguf::lacking_sampling_keys(*model_); !keys.empty()) {
    notices_.push_back(fmt::format("{} sets {}, which foveal does not have, so answers may differ from llama.cpp's",
                                   model_->name(), fmt::join(keys, ", ")));
  }
}

std::shared_ptr<const gguf::ModelFile> GgufSource::choose_mmproj(const EngineOptions& options,
                                                                 const gguf::Translator& translator) {
  if (!options.mmproj.empty()) return gguf::open_mmproj(options.mmproj, *model_, translator);
  if (!translator.has_encoders()) return nullptr;
  if (!options.load_vision_encoder && !options.load_audio_encoder) {
    missing_encoders_ = "its encoder was left out; load the whole model";
    return nullptr;
  }
  if (model_->own_mmproj()) return model_->own_mmproj();
  const auto [found, misfit] = gguf::find_mmproj(*model_, translator);
  if (!found) {
    missing_encoders_ = misfit.empty() ? fmt::format(
                                             "no mmproj file lies beside {}; put the model's own there, or "
                                             "name it with `mmproj`",
                                             model_->name())
                                       : misfit;
    if (!misfit.empty()) notices_.push_back("the model reads only text, because " + misfit);
    return nullptr;
  }
  // The towers of two releases can have the same shape, and only their names tell them apart.
  const auto title = [](const gguf::ModelFile& file) {
    return Json(file.metadata().get<std::string>("general.name", ""));
  };
  if (title(*found) != title(*model_)) {
    notices_.push_back(
        fmt::format("the encoders are those of {:.80} in {}, and the model is {:.80}; name others with `mmproj`",
                    title(*found).dump(), found->name(), title(*model_).dump()));
  }
  return found;
}

AliasedCheckpoint GgufSource::open_tensors(const TensorNames& /*names*/, std::vector<std::string>& notices) const {
  for (const std::string& notice : notices_) {
    if (std::ranges::count(notices, notice) == 0) notices.push_back(notice);
  }
  return {std::make_unique<gguf::GgufCheckpoint>(*tensors_), {}};
}

std::string GgufSource::quantization() const {
  const std::string_view named = gguf::name_of_file_type(model_->metadata().get("general.file_type", -1));
  if (!named.empty()) return std::string(named);
  std::map<std::string_view, std::int64_t> weights;
  for (const auto& [name, tensor] : model_->tensors()) weights[tensor.type->name] += tensor.weights;
  return std::string(std::ranges::max_element(weights, {}, [](const auto& entry) { return entry.second; })->first);
}

Precision GgufSource::own_precision() const { return is_quantized(*model_) ? Precision::kAuto : Precision::kFull; }

// Rounding a tower to 8 bits adds an eighth to the error of a Q8_0 decoder, and next to nothing to that of any smaller
// one.
bool GgufSource::keeps_tower_in_16_bits() const { return has_plain_mmproj_ && quantization() == "Q8_0"; }

}  // namespace foveal
