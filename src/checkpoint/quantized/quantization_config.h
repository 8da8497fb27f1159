#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/grouped_weights.h"
#include "base/model_files.h"
#include "checkpoint/name_pattern.h"

namespace foveal::quantized {

/// How a module's integers lie in its tensors.
enum class Layout {
  kAwq,
  kGptqV1,  ///< It stores each zero point less one.
  kGptqV2,
  kCompressedTensors,
};

/// How a module was quantised.
struct Scheme {
  int bits = 0;
  int group_size = 0;  ///< 0 if a whole row is one group.
  bool is_symmetric = true;
  bool has_activation_order = false;  ///< Then a tensor must say which group each column is in.

  /// Its groups are those of the scheme, or equal parts of them, or else padded.
  GroupFormat format() const;

  auto operator<=>(const Scheme&) const = default;
};

/// What AWQ, GPTQ, auto-round or compressed-tensors has written into a model's config.
struct QuantizationConfig {
  /// Empty if the weights are plain numbers or Qwen's FP8. Refuses any form that foveal cannot read.
  static std::optional<QuantizationConfig> read(const Settings& config, const ModelFiles& files);

  /// Empty if the module is left as it was. This is only a guess, because a tool may know a module by another name
  /// than its file does, and leaves out modules by rules of its own.
  std::optional<Scheme> scheme_of(const std::string& module) const;
  /// All that any module may have.
  std::vector<Scheme> schemes() const;

  struct Rule {
    NamePattern modules;
    std::optional<Scheme> scheme;
  };

  std::string method;
  Layout layout = Layout::kCompressedTensors;
  std::map<std::string, std::optional<Scheme>> named;  ///< A module's own entry comes before the rules.
  std::vector<Rule> rules;                             ///< The first that matches decides.
  std::string weights_file;                            ///< What AutoGPTQ calls it, unless told otherwise.
  std::vector<std::string> notices;
};

}  // namespace foveal::quantized
