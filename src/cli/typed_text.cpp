#include "cli/typed_text.h"

#include <algorithm>
#include <filesystem>

#include "platform/variables.h"

namespace foveal {
namespace {

bool is_typed_blank(char c) { return kBlanks.find(c) != std::string_view::npos; }

bool exists(const std::string& path) {
  std::error_code unreadable;
  return std::filesystem::exists(path, unreadable);
}

}  // namespace

std::vector<TypedWord> typed_words(std::string_view text) {
  std::vector<TypedWord> words;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (is_typed_blank(text[i])) continue;
    TypedWord& word = words.emplace_back(TypedWord{.start = i});
    for (char quote = 0; i < text.size() && (quote != 0 || !is_typed_blank(text[i])); ++i) {
      const char c = text[i];
      if (c == '\\' && quote != '\'' && i + 1 < text.size()) {
        word.text += text[++i];
      } else if (quote != 0 ? c == quote : c == '"' || c == '\'') {
        quote = quote != 0 ? '\0' : c;
      } else {
        word.text += c;
      }
    }
    word.end = i;
  }
  return words;
}

std::string as_typed(std::string_view word) {
  std::string typed;
  for (const char c : word) {
    if (is_typed_blank(c) || c == '\\' || c == '"' || c == '\'') typed += '\\';
    typed += c;
  }
  return typed;
}

std::string typed_pages(const std::vector<PageRange>& ranges) {
  std::string typed;
  for (const auto [first, last] : ranges) {
    typed += (typed.empty() ? "" : ",") + std::to_string(first);
    if (last != first) typed += last == PageRange().last ? "-" : "-" + std::to_string(last);
  }
  return typed;
}

std::vector<std::string> typed_paths(std::string_view text) {
  const std::string whole = expand_home(std::string(trim(text)));
  if (exists(whole)) return {whole};
  std::vector<std::string> paths;
  for (const TypedWord& word : typed_words(text)) {
    if (!word.text.empty()) paths.push_back(expand_home(word.text));
  }
  const bool is_one_missing_name = paths.size() > 1 && std::ranges::none_of(paths, exists);
  return is_one_missing_name ? std::vector{whole} : paths;
}

PathsAndOptions typed_paths_and_options(std::string_view text, std::string_view option_with_value) {
  if (const std::string whole = expand_home(std::string(trim(text))); exists(whole)) return {.paths = {whole}};
  // An apostrophe in a name opens no quote, so options are found by blanks alone.
  const auto word_at = [&](std::size_t at) { return text.substr(at, text.find_first_of(kBlanks, at) - at); };
  const auto next_word = [&](std::size_t at) { return std::min(text.find_first_not_of(kBlanks, at), text.size()); };
  const std::vector<TypedWord> words = typed_words(text);
  const auto is_in_a_name = [&](std::size_t at) {
    const auto holds = [&](const TypedWord& word) { return word.start <= at && at < word.end; };
    return exists(expand_home(std::ranges::find_if(words, holds)->text));
  };

  PathsAndOptions typed;
  std::string paths;
  std::size_t done = 0;
  for (std::size_t at = next_word(0); at < text.size(); at = next_word(at + word_at(at).size())) {
    const std::string_view word = word_at(at);
    if (!word.starts_with("--") || word.size() == 2 || is_in_a_name(at)) continue;
    paths += text.substr(done, at - done);
    const std::string_view name = word.substr(0, word.find('='));
    std::string_view value = word.substr(std::min(name.size() + 1, word.size()));
    if (word == option_with_value) {
      at = next_word(at + word.size());
      value = word_at(at);
    }
    const std::vector<TypedWord> unquoted = typed_words(value);
    typed.options.push_back({std::string(name), unquoted.empty() ? "" : unquoted.front().text});
    done = at + word_at(at).size();
  }
  typed.paths = typed_paths(paths.append(text.substr(done)));
  return typed;
}

}  // namespace foveal
