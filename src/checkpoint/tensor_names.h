#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "checkpoint/orbax/names.h"

namespace foveal {

/// What transformers calls the head of a model that classifies.
inline constexpr std::string_view kScoreModule = "score";

/// Another start that a tensor's name may have in a checkpoint.
struct PrefixAlias {
  std::string usual;
  std::string stored;
};

/// What a family says of its checkpoints, beyond the names under which its model asks for tensors.
struct TensorNames {
  std::vector<PrefixAlias> aliases;
  std::vector<std::string> unused_modules;  ///< Published with the model, and loaded only on request.
  orbax::Names orbax;
  bool is_head_tied = false;  ///< The loader sets it, from the model's config.
};

}  // namespace foveal
