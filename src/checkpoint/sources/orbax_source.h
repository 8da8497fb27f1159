#pragma once

#include <utility>

#include "checkpoint/sources/model_source.h"

namespace foveal {

/// MaxText's weights, with the config and the small files of another source.
class OrbaxSource final : public ModelSource {
 public:
  /// `weights` is the checkpoint, or a folder above it.
  OrbaxSource(std::unique_ptr<const ModelSource> base, std::filesystem::path weights)
      : base_(std::move(base)), weights_(std::move(weights)) {}

  const Settings& config() const override { return base_->config(); }
  const ModelFiles& files() const override { return base_->files(); }
  AliasedCheckpoint open_tensors(const TensorNames& names, std::vector<std::string>& notices) const override;

  bool has_own_config() const override { return false; }
  bool maps_tensors() const override { return false; }

 private:
  std::unique_ptr<const ModelSource> base_;
  std::filesystem::path weights_;
};

}  // namespace foveal
