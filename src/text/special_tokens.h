#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace foveal {

class Settings;

/// A token that the tokenizer's settings give a purpose.
struct SpecialToken {
  std::string name;  ///< Such as "eos_token". Empty for one that is only listed as special.
  std::string text;
};

/// `config` is the folder's tokenizer_config.json.
std::vector<SpecialToken> read_special_tokens(const std::filesystem::path& folder, const Settings& config);

}  // namespace foveal
