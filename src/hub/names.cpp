#include "hub/names.h"

#include <algorithm>
#include <cctype>

#include "base/ascii.h"
#include "checkpoint/gguf/file_names.h"

namespace foveal {
namespace {

constexpr std::size_t kMaxNameLength = 96;
constexpr std::size_t kMaxPathLength = 1024;

bool is_hex(std::string_view text) { return text.find_first_not_of("0123456789abcdef") == std::string_view::npos; }

/// The hub's rule for an owner or a repository. "--" is out because the cache joins the two with it.
bool is_hub_name(std::string_view name) {
  const auto is_word = [](unsigned char c) { return c < 0x80 && (std::isalnum(c) != 0 || c == '_'); };
  return !name.empty() && name.size() <= kMaxNameLength && is_word(name.front()) && is_word(name.back()) &&
         std::ranges::all_of(name, [&](char c) { return is_word(c) || c == '-' || c == '.'; }) &&
         name.find("--") == std::string_view::npos && name.find("..") == std::string_view::npos;
}

}  // namespace

std::optional<ModelId> ModelId::parse(std::string_view text) {
  const std::size_t at = text.find('@');
  const std::string_view repo = text.substr(0, at);
  const std::size_t slash = repo.find('/');
  if (slash == std::string_view::npos || !is_hub_name(repo.substr(0, slash)) || !is_hub_name(repo.substr(slash + 1))) {
    return std::nullopt;
  }
  ModelId id{std::string(repo)};
  if (at != std::string_view::npos) id.revision = text.substr(at + 1);
  if (!is_safe_relative_path(id.revision)) return std::nullopt;
  return id;
}

std::vector<std::string> ids_meant_by(std::string_view name, std::span<const std::string> ids, NameMatch match) {
  const std::string wanted = lowercase(name);
  std::vector<std::string> whole;
  std::vector<std::string> started;
  for (const std::string& id : ids) {
    const std::string full = lowercase(id.substr(0, id.find_last_not_of('/') + 1));
    const std::string last = full.substr(full.rfind('/') + 1);
    if (full == wanted || last == wanted) whole.push_back(id);
    if (last.starts_with(wanted + "-")) started.push_back(id);
  }
  return whole.empty() && match == NameMatch::kStart ? started : whole;
}

std::string gguf_stem(const std::string& file) {
  constexpr std::string_view kNumbers = "-00001-of-00002";
  const std::string stem = std::filesystem::path(file).stem();
  return gguf::part_names(file).size() > 1 ? stem.substr(0, stem.size() - kNumbers.size()) : stem;
}

bool is_safe_relative_path(std::string_view path) {
  if (path.size() > kMaxPathLength) return false;
  if (std::ranges::any_of(path, [](unsigned char c) { return c < ' ' || c == 0x7f || c == '\\'; })) return false;
  while (true) {
    const std::size_t slash = path.find('/');
    const std::string_view part = path.substr(0, slash);
    if (part.empty() || part == "." || part == "..") return false;
    if (slash == std::string_view::npos) return true;
    path.remove_prefix(slash + 1);
  }
}

bool is_git_hash(std::string_view text) { return text.size() == 40 && is_hex(text); }

bool is_sha256(std::string_view text) { return text.size() == 64 && is_hex(text); }

}  // namespace foveal
