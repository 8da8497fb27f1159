#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "checkpoint/tensor_names.h"

// An adapter names a parameter as the model did that it was trained on. That depends on the class that was loaded and
// on the version of transformers, and need not be the name in any checkpoint.

namespace foveal {

inline constexpr const char* kEmbeddingKey = "embed_tokens.weight";
inline constexpr const char* kHeadKey = "lm_head.weight";
inline constexpr const char* kFusedGateUp = ".gate_up_proj";
inline constexpr const char* kFusedDown = ".down_proj";

/// A dotted name without those of its parts that are among `words`.
std::string without_words(std::string_view name, const std::vector<std::string>& words);

/// Gives all spellings of a parameter's name one key, by leaving out the modules that only wrap others.
class ParameterKeys {
 public:
  /// A family's aliases add its own wrappers.
  explicit ParameterKeys(const std::vector<PrefixAlias>& aliases = {});

  std::string operator()(std::string_view name) const { return without_words(name, wrappers_); }

 private:
  std::vector<std::string> wrappers_;
};

/// Whether it is the embeddings or the head.
bool has_row_for_each_token(const std::string& parameter);

/// The name that an expert's matrix, such as `mlp.experts.7.up_proj.weight`, has when the experts are fused. Any other
/// name stays as it is.
std::string fused_name_of(const std::string& matrix);

/// The reverse: the gate and the up projection, or the down projection. Empty unless the parameter is one of fused
/// experts.
std::vector<std::string> matrices_of_expert(const std::string& parameter, int expert);

}  // namespace foveal
