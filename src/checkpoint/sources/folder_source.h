#pragma once

#include "checkpoint/quantized/quantization_config.h"
#include "checkpoint/sources/model_source.h"
#include "platform/folder_files.h"

namespace foveal {

/// A folder as transformers saves it, with its weights in safetensors.
class FolderSource final : public ModelSource {
 public:
  /// `config`, unless it is empty, is JSON in place of config.json. Refuses weights in a form that foveal cannot read.
  FolderSource(const std::filesystem::path& folder, const std::string& config);

  const Settings& config() const override { return config_; }
  const ModelFiles& files() const override { return files_; }
  AliasedCheckpoint open_tensors(const TensorNames& names, std::vector<std::string>& notices) const override;

  std::string quantization() const override;
  Precision own_precision() const override;
  std::optional<GroupFormat> format_of(const std::string& tensor) const override;

 private:
  std::filesystem::path folder_;
  FolderFiles files_;
  Settings config_;
  std::optional<quantized::QuantizationConfig> quantization_;
};

}  // namespace foveal
