#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "checkpoint/adapters/lora_config.h"
#include "checkpoint/safetensors.h"

namespace foveal {

/// What an adapter holds for one of the model's parameters. Each string names a tensor in its file, or is empty.
struct ParameterChange {
  std::string frozen;  ///< The parameter as training found it, which may have been resized.
  std::string copy;    ///< A trained copy, which a tied parameter does not share.
  std::string a;       ///< The factors of a linear layer, a convolution or fused experts.
  std::string b;
  std::string embedding_a;
  std::string embedding_b;
  std::string magnitudes;  ///< DoRA's.
  std::string added_bias;
  std::string token_rows;  ///< The new rows of the trainable tokens.

  std::string target;  ///< What the config's patterns are matched against.

  /// What takes the place of the base model's tensor.
  const std::string& whole() const { return copy.empty() ? frozen : copy; }
};

/// A PEFT adapter's config and tensors, with the tensors sorted by the parameter that they change.
class Adapter {
 public:
  /// Refuses an adapter that foveal cannot merge, and a tensor that is no part of a LoRA adapter.
  explicit Adapter(const std::filesystem::path& folder);

  const std::filesystem::path& folder() const { return folder_; }
  const LoraConfig& config() const { return config_; }
  const Checkpoint& tensors() const { return tensors_; }
  /// By the parameter's name in the model that PEFT wrapped.
  const std::map<std::string, ParameterChange>& changes() const { return changes_; }

  /// The rows of its embeddings or its head, if it holds either whole.
  std::optional<int> vocabulary() const;

  /// Refuses one of its tensors if that has another shape.
  void expect(const std::string& tensor, const Shape& expected) const;

 private:
  void sort_tensor(const std::string& tensor);
  std::string parameter_of_factors(const std::string& module, bool is_inner) const;
  void check_complete(const std::string& parameter, const ParameterChange& change) const;

  std::filesystem::path folder_;
  LoraConfig config_;
  Safetensors tensors_;
  std::map<std::string, ParameterChange> changes_;
};

}  // namespace foveal
