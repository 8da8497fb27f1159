#include "checkpoint/sources/folder_source.h"

#include "base/error.h"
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

void refuse_quantized(const Settings& config) {
  const auto refuse_form = [&](const std::string& form) {
    refuse(
        "{} describes weights quantised with {}, which foveal cannot read; use the original BF16 release, which "
        "`precision` quantises as it loads",
        config.file(), form);
  };
  if (config.has("quantization")) refuse_form("MLX");
  if (!config.has("quantization_config")) return;
  const Settings quantization = config.section("quantization_config");
  const std::string method = quantization.get<std::string>("quant_method", "another tool");
  if (method != "fp8") refuse_form(method == "awq" ? "AWQ" : method == "gptq" ? "GPTQ" : method);
  if (quantization.find<std::vector<int>>("weight_block_size") != std::vector{kScaleBlock, kScaleBlock}) {
    refuse_form(fmt::format("an FP8 that is not in blocks of {0}x{0}", kScaleBlock));
  }
}

}  // namespace

FolderSource::FolderSource(const std::filesystem::path& folder, const std::string& config)
    : folder_(folder),
      files_(folder),
      config_(config.empty() ? read_config(folder) : Settings::parse(config, "the model's config")) {
  refuse_quantized(config_);
}

AliasedCheckpoint FolderSource::open_tensors(const TensorNames& names, std::vector<std::string>& /*notices*/) const {
  // transformers finds a tensor with one "model." too few or too many. The other three are what the wrappers of
  // distributed training, torch.compile and PEFT leave in front of every name.
  std::vector<PrefixAlias> aliases = {
      {"model.", ""}, {"", "model."}, {"", "module."}, {"", "_orig_mod."}, {"", "base_model.model."}};
  aliases.insert(aliases.end(), names.aliases.begin(), names.aliases.end());
  return {std::make_unique<Safetensors>(folder_), std::move(aliases)};
}

}  // namespace foveal
