#pragma once

#include <string>
#include <vector>

#include "base/model_files.h"

namespace foveal {

/// A token that the tokenizer's settings give a purpose.
struct SpecialToken {
  std::string name;  ///< Such as "eos_token". Empty for one that is only listed as special.
  std::string text;
};

/// `config` is the model's tokenizer_config.json.
std::vector<SpecialToken> read_special_tokens(const ModelFiles& files, const Settings& config);

}  // namespace foveal
