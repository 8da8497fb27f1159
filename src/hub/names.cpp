#include "hub/names.h"

#include <algorithm>
#include <cctype>
#include <map>
#include <tuple>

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

std::string_view without_host(std::string_view name) {
  for (const std::string_view host : {"hf.co/", "huggingface.co/"}) {
    if (name.starts_with(host) && name.find('/', host.size()) != std::string_view::npos)
      name.remove_prefix(host.size());
  }
  return name;
}

/// In small letters, so that two can be compared.
struct NameParts {
  explicit NameParts(std::string_view name) : full(lowercase(without_host(name))) {
    full.erase(full.find_last_not_of('/') + 1);
    last = full.substr(full.rfind('/') + 1);
    if (const std::size_t colon = last.find(':'); colon != std::string::npos) {
      tag = last.substr(colon);
      last.erase(colon);
      full.erase(full.size() - tag.size());
    }
  }

  std::string full;
  std::string last;  ///< Without the owner or the folders.
  std::string tag;
};

}  // namespace

std::optional<ModelId> ModelId::parse(std::string_view text) {
  text = without_host(text);
  const std::string_view repo = text.substr(0, text.find_first_of("@:"));
  const std::size_t slash = repo.find('/');
  if (slash == std::string_view::npos || !is_hub_name(repo.substr(0, slash)) || !is_hub_name(repo.substr(slash + 1))) {
    return std::nullopt;
  }
  ModelId id{std::string(repo)};
  for (const auto& [mark, other, field] : {std::tuple{'@', ':', &id.revision}, {':', '@', &id.tag}}) {
    const std::size_t start = text.find(mark);
    if (start == std::string_view::npos) continue;
    const std::string_view rest = text.substr(start + 1);
    *field = rest.substr(0, rest.find(other));
    if (!is_safe_relative_path(*field)) return std::nullopt;
  }
  if (id.tag == "latest") id.tag.clear();  // Ollama's word for no tag.
  return id;
}

std::string ModelId::text() const {
  return repo + (tag.empty() ? "" : ":" + tag) + (revision == "main" ? "" : "@" + revision);
}

std::vector<std::string> ids_meant_by(std::string_view name, std::span<const std::string> ids, NameMatch match) {
  const NameParts wanted(name);
  std::map<int, std::vector<std::string>> by_distance;
  for (const std::string& id : ids) {
    const NameParts own(id);
    if (!wanted.tag.empty() && own.tag != wanted.tag) continue;
    const bool is_whole = own.full == wanted.full || own.last == wanted.full ||
                          (gguf::has_gguf_extension(own.last) && gguf_stem(own.last) == wanted.full);
    if (is_whole || (match == NameMatch::kStart && own.last.starts_with(wanted.full + "-"))) {
      by_distance[(is_whole ? 0 : 2) + (own.tag == wanted.tag ? 0 : 1)].push_back(id);
    }
  }
  return by_distance.empty() ? std::vector<std::string>() : by_distance.begin()->second;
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
