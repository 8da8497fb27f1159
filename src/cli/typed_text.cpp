#include "cli/typed_text.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "platform/variables.h"

namespace foveal {
namespace {

std::vector<std::string> shell_words(std::string_view text) {
  std::vector<std::string> words(1);
  char quote = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '\\' && quote != '\'' && i + 1 < text.size()) {
      words.back() += text[++i];
    } else if (quote != 0 ? c == quote : c == '"' || c == '\'') {
      quote = quote != 0 ? '\0' : c;
    } else if (quote == 0 && kBlanks.find(c) != std::string_view::npos) {
      words.emplace_back();
    } else {
      words.back() += c;
    }
  }
  std::erase(words, "");
  return words;
}

bool exists(const std::string& path) {
  std::error_code unreadable;
  return std::filesystem::exists(path, unreadable);
}

}  // namespace

std::vector<std::string> typed_paths(std::string_view text) {
  const std::string whole = expand_home(std::string(trim(text)));
  if (exists(whole)) return {whole};
  std::vector<std::string> words = shell_words(text);
  for (std::string& word : words) word = expand_home(word);
  const bool is_one_missing_name = words.size() > 1 && std::ranges::none_of(words, exists);
  return is_one_missing_name ? std::vector{whole} : words;
}

}  // namespace foveal
