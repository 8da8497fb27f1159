#include "transcribe/languages.h"

#include <fmt/ranges.h>

#include <vector>

#include "base/ascii.h"
#include "base/error.h"

namespace foveal {
namespace {

struct Language {
  std::string_view name;
  std::string_view code;
  std::string_view alias;
};

/// Those that Qwen3-ASR was trained to name.
constexpr Language kLanguages[] = {{"Arabic", "ar"},     {"Cantonese", "yue"},      {"Chinese", "zh", "mandarin"},
                                   {"Czech", "cs"},      {"Danish", "da"},          {"Dutch", "nl"},
                                   {"English", "en"},    {"Filipino", "fil", "tl"}, {"Finnish", "fi"},
                                   {"French", "fr"},     {"German", "de"},          {"Greek", "el"},
                                   {"Hindi", "hi"},      {"Hungarian", "hu"},       {"Indonesian", "id"},
                                   {"Italian", "it"},    {"Japanese", "ja"},        {"Korean", "ko"},
                                   {"Macedonian", "mk"}, {"Malay", "ms"},           {"Persian", "fa"},
                                   {"Polish", "pl"},     {"Portuguese", "pt"},      {"Romanian", "ro"},
                                   {"Russian", "ru"},    {"Spanish", "es"},         {"Swedish", "sv"},
                                   {"Thai", "th"},       {"Turkish", "tr"},         {"Vietnamese", "vi"}};

}  // namespace

std::string_view language_named(std::string_view given) {
  const std::string word = lowercase(trim(given));
  if (word.empty() || word == "auto") return {};
  const std::string code = word.substr(0, word.find_first_of("-_"));
  std::vector<std::string_view> names;
  for (const Language& language : kLanguages) {
    if (word == lowercase(language.name) || code == language.code || (!code.empty() && code == language.alias))
      return language.name;
    names.push_back(language.name);
  }
  refuse("there is no language '{}'; leave it out, or give the name or the code of one of {}", given.substr(0, 64),
         fmt::join(names, ", "));
}

}  // namespace foveal
