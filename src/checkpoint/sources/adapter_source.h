#pragma once

#include <set>

#include "checkpoint/adapters/adapter.h"
#include "checkpoint/adapters/adapter_files.h"
#include "checkpoint/sources/model_source.h"

namespace foveal {

/// Another source's model, with a PEFT adapter that is merged into the weights as they load.
class AdapterSource final : public ModelSource {
 public:
  /// The adapter's own tensors must be there already, since they may resize the vocabulary.
  AdapterSource(std::unique_ptr<const ModelSource> base, const std::filesystem::path& folder);

  const Settings& config() const override { return config_; }
  const ModelFiles& files() const override { return files_; }
  AliasedCheckpoint open_tensors(const TensorNames& names, std::vector<std::string>& notices) const override;

  bool has_own_config() const override { return base_->has_own_config(); }
  bool maps_tensors() const override { return base_->maps_tensors(); }
  std::filesystem::path adapter() const override { return adapter_->folder(); }

  std::filesystem::path mmproj() const override { return base_->mmproj(); }
  std::string missing_encoders() const override { return base_->missing_encoders(); }
  bool has_only_scores() const override { return base_->has_only_scores(); }

  std::string quantization() const override { return base_->quantization(); }
  Precision own_precision() const override { return base_->own_precision(); }
  bool keeps_tower_in_16_bits() const override { return base_->keeps_tower_in_16_bits(); }
  std::optional<GroupFormat> format_of(const std::string& tensor) const override;

 private:
  std::unique_ptr<const ModelSource> base_;
  std::shared_ptr<const Adapter> adapter_;
  AdapterFiles files_;
  Settings config_;
  std::set<std::string> changed_keys_;
};

}  // namespace foveal
