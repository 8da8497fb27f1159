#include "cli/chat/completion.h"

#include <algorithm>
#include <filesystem>

#include "cli/typed_text.h"
#include "platform/variables.h"
#include "text/utf8.h"

namespace foveal {
namespace {

/// Puts `folder` and as much as the choices share in place of what follows `from`.
Completed completed_with(std::string_view line, std::size_t from, const std::string& folder,
                         std::vector<std::string> choices) {
  if (choices.empty()) return {std::string(line)};
  std::ranges::sort(choices);
  const std::string& first = choices.front();
  std::size_t shared = std::ranges::mismatch(first, choices.back()).in1 - first.begin();
  while (shared > 0 && is_continuation_byte(first[shared])) --shared;
  std::string text = std::string(line.substr(0, from)) + as_typed(folder + first.substr(0, shared));
  if (choices.size() == 1 && !first.ends_with('/')) text += ' ';
  return {std::move(text), std::move(choices)};
}

Completed completed_path(std::string_view line, std::size_t from, const std::string& typed) {
  if (typed == "~") return completed_with(line, from, "", {"~/"});
  const std::string folder = typed.substr(0, typed.rfind('/') + 1);
  const std::string start = typed.substr(folder.size());
  std::vector<std::string> names;
  if (start == "..") names.emplace_back("../");
  std::error_code error;
  std::filesystem::directory_iterator entry(folder.empty() ? "." : expand_home(folder), error);
  for (; !error && entry != std::filesystem::directory_iterator(); entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (!name.starts_with(start) || (name.starts_with('.') && start.empty())) continue;
    if (Utf8Decoder().push(name) != name) continue;  // The editor cannot hold such a name.
    std::error_code unreadable;
    names.push_back(entry->is_directory(unreadable) ? name + '/' : name);
  }
  return completed_with(line, from, folder, std::move(names));
}

}  // namespace

Completed complete_word(std::string_view line, std::size_t from, const std::vector<std::string>& words) {
  std::vector<std::string> choices;
  for (const std::string& word : words) {
    if (word.starts_with(line.substr(from))) choices.push_back(word);
  }
  return completed_with(line, from, "", std::move(choices));
}

Completed complete_path(std::string_view line, std::size_t from) {
  const std::string_view rest = line.substr(from);
  // One name may be typed with bare spaces and apostrophes.
  if (Completed whole = completed_path(line, from, std::string(rest)); !whole.choices.empty()) return whole;
  const std::vector<TypedWord> words = typed_words(rest);
  if (words.empty() || words.back().end < rest.size()) return completed_path(line, line.size(), "");
  return completed_path(line, from + words.back().start, words.back().text);
}

}  // namespace foveal
