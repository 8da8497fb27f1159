#include "text/special_tokens.h"

#include <map>

#include "base/json.h"
#include "base/settings.h"

namespace foveal {
namespace {

/// A token is written as its text, or as an object that holds its text and flags.
const std::string* token_text(const Json& token) {
  return (token.contains("content") ? token["content"] : token).get_ptr<const std::string*>();
}

}  // namespace

std::vector<SpecialToken> read_special_tokens(const ModelFiles& files, const Settings& config) {
  std::vector<Settings> sources = {config};
  if (!config.has("added_tokens_decoder")) {
    sources.push_back(files.settings_if_present("special_tokens_map.json"));
  }

  std::map<std::string, std::string> named;
  std::vector<SpecialToken> listed;
  const auto add = [&](const std::string& name, const Json& token) {
    const std::string* text = token_text(token);
    if (text == nullptr || text->empty()) return;
    if (name.empty()) {
      listed.push_back({name, *text});
    } else {
      named[name] = *text;
    }
  };
  for (const Settings& file : sources) {
    for (const auto& [key, value] : file.json().items()) {
      if (key.ends_with("_token")) add(key, value);
      if (key != "additional_special_tokens" && key != "extra_special_tokens") continue;
      for (const auto& [name, token] : value.items()) add(value.is_object() ? name : "", token);
    }
  }

  std::vector<SpecialToken> tokens;
  tokens.reserve(named.size() + listed.size());
  for (const auto& [name, text] : named) tokens.push_back({name, text});
  tokens.insert(tokens.end(), listed.begin(), listed.end());
  return tokens;
}

}  // namespace foveal
