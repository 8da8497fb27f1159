#pragma once

#include <span>

#include "checkpoint/gguf/gguf_checkpoint.h"
#include "checkpoint/gguf/translator.h"
#include "checkpoint/sources/model_source.h"

namespace foveal {

/// A model as llama.cpp's converter writes it: one GGUF file or its parts, and an mmproj file for its encoders.
class GgufSource final : public ModelSource {
 public:
  GgufSource(const std::filesystem::path& path, const EngineOptions& options,
             std::span<const gguf::Translator* const> translators);

  const Settings& config() const override { return *config_; }
  const ModelFiles& files() const override { return *files_; }
  AliasedCheckpoint open_tensors(const TensorNames& names, std::vector<std::string>& notices) const override;

  std::filesystem::path mmproj() const override { return mmproj_; }
  std::string missing_encoders() const override { return missing_encoders_; }
  bool has_only_scores() const override { return model_->has("cls.output.weight"); }
  std::string quantization() const override;
  Precision own_precision() const override;
  bool keeps_tower_in_16_bits() const override;
  std::optional<GroupFormat> format_of(const std::string& tensor) const override { return tensors_->format_of(tensor); }

 private:
  std::shared_ptr<const gguf::ModelFile> choose_mmproj(const EngineOptions& options,
                                                       const gguf::Translator& translator);

  std::shared_ptr<gguf::ModelFile> model_;
  bool has_plain_mmproj_ = false;
  std::filesystem::path mmproj_;
  std::string missing_encoders_;
  std::vector<std::string> notices_;
  std::unique_ptr<const Settings> config_;
  std::unique_ptr<const ModelFiles> files_;
  std::unique_ptr<const gguf::GgufCheckpoint> tensors_;
};

}  // namespace foveal
