#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace foveal {

/// A model on the hub. Its fields are safe to put in a path.
struct ModelId {
  std::string repo;
  std::string revision = "main";
  std::string tag;  ///< Chooses among GGUF files, as "Q4_K_M" does.

  /// Reads `owner/name`, then any `:tag` and `@revision` in either order. It may start with "hf.co/", as for Ollama.
  static std::optional<ModelId> parse(std::string_view text);

  /// As a user would type it.
  std::string text() const;
};

enum class NameMatch { kWhole, kStart };

/// The ids that a short name may mean, in any letter case. It may lack the owner, and with `kStart` also an ending such
/// as "-Instruct", unless some id has none. An id with a tag is meant only if none without one is.
std::vector<std::string> ids_meant_by(std::string_view name, std::span<const std::string> ids, NameMatch match);

/// A GGUF file's name without its folders, its number as a part, and its extension.
std::string gguf_stem(const std::string& file);

/// Whether `path` names something inside the folder that it is joined to.
bool is_safe_relative_path(std::string_view path);

/// Forty lowercase hex digits: a commit, or the id of a file kept in git.
bool is_git_hash(std::string_view text);
bool is_sha256(std::string_view text);

}  // namespace foveal
