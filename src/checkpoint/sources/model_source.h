#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/model_files.h"
#include "checkpoint/aliased_checkpoint.h"
#include "checkpoint/gguf/translator.h"
#include "checkpoint/tensor_names.h"
#include "foveal/options.h"

namespace foveal {

/// Where a model comes from: its config, the files of its tokenizer and processor, and its tensors. Each way of
/// storing a model is one of these, and nothing else in foveal knows the difference.
class ModelSource {
 public:
  /// The model in `folder`, with the `config` and the `weights` of the options in place of its own, and with their
  /// `lora`. The tensors need not be there yet. `folder` may be a GGUF file, which one of the families' `translators`
  /// reads.
  static std::unique_ptr<const ModelSource> open(const std::filesystem::path& folder, const EngineOptions& options,
                                                 std::span<const gguf::Translator* const> translators);

  virtual ~ModelSource() = default;

  virtual const Settings& config() const = 0;
  virtual const ModelFiles& files() const = 0;
  /// Each rank opens them for itself.
  virtual AliasedCheckpoint open_tensors(const TensorNames& names, std::vector<std::string>& notices) const = 0;

  /// Whether the config was saved with the tensors. If not, a tensor that it has no place for shows that it is wrong.
  virtual bool has_own_config() const { return true; }
  /// Whether tensors are mapped from their files, so that only the rows in use take memory.
  virtual bool maps_tensors() const { return true; }
  /// The folder of the adapter that is merged into the tensors. Empty if there is none.
  virtual std::filesystem::path adapter() const { return {}; }

  /// The file that a GGUF model's encoders come from. Empty if there is none.
  virtual std::filesystem::path mmproj() const { return {}; }
  /// Why the model's encoders are not there, if they are not.
  virtual std::string missing_encoders() const { return {}; }
  /// Whether the output head is cut down to a reranker's two rows, which `kScoreModule` holds.
  virtual bool has_only_scores() const { return false; }

  /// How the weights are stored, such as "Q4_K_M" or "AWQ". Empty for plain safetensors.
  virtual std::string quantization() const { return {}; }
  /// What `Precision::kAuto` means for these weights. It stays `kAuto` if any are quantised.
  virtual Precision own_precision() const { return Precision::kInt8; }
  /// Whether all of the tower stays in 16 bits at `kAuto`.
  virtual bool keeps_tower_in_16_bits() const { return false; }
  /// The format of a matrix, under its usual name, if it is quantised. It serves to plan the memory, so it is a guess
  /// from the config where the weights may not have been downloaded. An expert's matrix is named with its number.
  virtual std::optional<GroupFormat> format_of(const std::string& /*tensor*/) const { return {}; }
};

}  // namespace foveal
