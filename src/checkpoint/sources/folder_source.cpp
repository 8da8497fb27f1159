#include "checkpoint/sources/folder_source.h"

#include "base/error.h"
#include "checkpoint/quantized/quantized_checkpoint.h"
#include "checkpoint/safetensors.h"
#include "platform/json_file.h"

namespace foveal {
namespace {

Settings read_config(const std::filesystem::path& folder) {
  if (std::error_code unreadable; !exists(folder / "config.json", unreadable) && !unreadable) {
    refuse("{} has no config.json; name the folder that holds a model's config and weights", folder.string());
  }
  return read_settings(folder / "config.json");
}

/// AutoGPTQ gives the file a name of its own.
Safetensors open_weights(const std::filesystem::path& folder, const std::string& other_name) {
  std::error_code unreadable;
  const auto has = [&](const std::string& name) {
    return stays_inside(name) && is_regular_file(folder / name, unreadable);
  };
  if (has("model.safetensors") || has("model.safetensors.index.json") || !has(other_name)) return Safetensors(folder);
  return {folder, folder / other_name};
}

}  // namespace

FolderSource::FolderSource(const std::filesystem::path& folder, const std::string& config)
    : folder_(folder),
      files_(folder),
      config_(config.empty() ? read_config(folder) : Settings::parse(config, "the model's config")),
      quantization_(quantized::QuantizationConfig::read(config_, files_)) {}

std::string FolderSource::quantization() const {
  return quantization_ && !quantization_->schemes().empty() ? quantization_->method : "";
}

Precision FolderSource::own_precision() const {
  return quantization().empty() ? ModelSource::own_precision() : Precision::kAuto;
}

std::optional<GroupFormat> FolderSource::format_of(const std::string& tensor) const {
  constexpr std::string_view kLeaf = ".weight";
  if (!quantization_ || !tensor.ends_with(kLeaf)) return {};
  const std::optional<quantized::Scheme> scheme =
      quantization_->scheme_of(tensor.substr(0, tensor.size() - kLeaf.size()));
  return scheme ? std::optional(scheme->format()) : std::nullopt;
}

AliasedCheckpoint FolderSource::open_tensors(const TensorNames& names, std::vector<std::string>& notices) const {
  // transformers finds a tensor with one "model." too few or too many. The other three are what the wrappers of
  // distributed training, torch.compile and PEFT leave in front of every name.
  std::vector<PrefixAlias> aliases = {
      {"model.", ""}, {"", "model."}, {"", "module."}, {"", "_orig_mod."}, {"", "base_model.model."}};
  aliases.insert(aliases.end(), names.aliases.begin(), names.aliases.end());
  Safetensors stored = open_weights(folder_, quantization_ ? quantization_->weights_file : "");
  if (quantization_) {
    return {std::make_unique<quantized::QuantizedCheckpoint>(std::move(stored), *quantization_, notices),
            std::move(aliases)};
  }
  quantized::refuse_quantized_modules(stored);
  return {std::make_unique<Safetensors>(std::move(stored)), std::move(aliases)};
}

}  // namespace foveal
