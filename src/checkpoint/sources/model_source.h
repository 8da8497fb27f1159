#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "base/model_files.h"
#include "checkpoint/aliased_checkpoint.h"
#include "checkpoint/tensor_names.h"
#include "foveal/options.h"

namespace foveal {

/// Where a model comes from: its config, the files of its tokenizer and processor, and its tensors. Each way of
/// storing a model is one of these, and nothing else in foveal knows the difference.
class ModelSource {
 public:
  /// The model in `folder`, with the `config` and the `weights` of the options in place of its own. The tensors need
  /// not be there yet.
  static std::unique_ptr<const ModelSource> open(const std::filesystem::path& folder, const EngineOptions& options);

  virtual ~ModelSource() = default;

  virtual const Settings& config() const = 0;
  virtual const ModelFiles& files() const = 0;
  /// Each rank opens them for itself.
  virtual AliasedCheckpoint open_tensors(const TensorNames& names, std::vector<std::string>& notices) const = 0;

  /// Whether the config was saved with the tensors. If not, a tensor that it has no place for shows that it is wrong.
  virtual bool has_own_config() const { return true; }
  /// Whether tensors are mapped from their files, so that only the rows in use take memory.
  virtual bool maps_tensors() const { return true; }
};

}  // namespace foveal
